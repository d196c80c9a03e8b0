#include "parquet/row_group.h"

#include "parquet/chunk_writer.h"

/* Enough for readers. More would leave fewer groups for the workers to share. */
#define ENOUGH_GROUP_ROWS (32 * KIB)

/* One thread renders a group, so that of a rare class ends after some 32 MiB of input. */
#define MOST_GROUP_SLICES 8

struct grouper {
	struct row_groups *groups;
	/* Of the last group. */
	uint64_t rows, bytes;
	size_t slices;
};

static bool has_room(const struct grouper *grouper, const struct slice_sums *slice)
{
	return grouper->slices && grouper->slices < MOST_GROUP_SLICES &&
	       grouper->rows < ENOUGH_GROUP_ROWS &&
	       grouper->rows + slice->rows <= MOST_GROUP_ROWS &&
	       grouper->bytes + slice->bytes <= MOST_GROUP_BYTES;
}

static void add_part(struct grouper *grouper, size_t part, struct varint_reader in)
{
	struct row_groups *groups = grouper->groups;
	for (uint64_t earlier_rows = 0; varint_more(&in);) {
		const uint8_t *start = in.at;
		struct slice_sums slice = slice_sums_next(&in);
		if (!has_room(grouper, &slice)) {
			if (earlier_rows)
				vector_last(&groups->list)->ends_within_part = true;
			*grouper = (struct grouper){ .groups = groups };
			vector_push(&groups->list,
				    (struct row_group){ .first_part = part,
							.skipped_rows = earlier_rows });
		}
		struct row_group *group = vector_last(&groups->list);
		group->end_part = part + 1;
		buffer_append(&group->slices, start, (size_t)(in.at - start));
		grouper->rows += slice.rows;
		grouper->bytes += slice.bytes;
		grouper->slices++;
		groups->row_count += slice.rows;
		earlier_rows += slice.rows;
	}
}

void row_groups_init(struct row_groups *groups, const struct buffer *records, size_t part_count)
{
	*groups = (struct row_groups){ 0 };
	struct grouper grouper = { .groups = groups };
	struct varint_reader in = varint_reader(records->data, records->length);
	for (size_t part = 0; part < part_count; part++)
		add_part(&grouper, part, varint_get_bytes(&in));
}

void row_groups_deinit(struct row_groups *groups)
{
	vector_for_each(group, &groups->list)
		buffer_deinit(&group->slices);
	free(groups->list.items);
}

struct row_sums row_group_sums(const struct row_group *group, const struct parquet_columns *columns)
{
	struct row_sums sums;
	row_sums_init(&sums, columns);
	for (struct varint_reader in = varint_reader(group->slices.data, group->slices.length);
	     varint_more(&in);)
		row_sums_add(&sums, columns, &in);
	return sums;
}

struct group_writer {
	struct row_sink sink;
	uint64_t rows_left;
	struct chunk_writer *chunks;
	size_t count;
	struct buffer scratch;
};

static bool write_row(struct row_sink *sink, const struct datum *row)
{
	struct group_writer *writer = CONTAINER_OF(sink, struct group_writer, sink);
	if (unlikely(sink->rows_to_skip)) {
		sink->rows_to_skip--;
		return true;
	}
	/* Chunks count on this, even from a source that goes on when told not to. */
	if (unlikely(!writer->rows_left))
		return false;
	struct chunk_writer *chunk = writer->chunks, *end = chunk + writer->count;
	for (; chunk < end; chunk++, row++)
		chunk_writer_put(chunk, row, &writer->scratch);
	return --writer->rows_left;
}

static void start_chunks(struct group_writer *writer, const struct parquet_columns *columns,
			 const struct row_sums *sums, struct buffer *out)
{
	AUTO_POINTER(struct chunk_layout) layouts = xcalloc(columns->count, sizeof(*layouts));
	size_t offset = out->length;
	for (size_t i = 0; i < columns->count; i++)
		layouts[i] = chunk_lay_out(&columns->items[i], sums->rows, &sums->columns[i], out);
	/* Only now has the buffer stopped moving. */
	for (size_t i = 0; i < columns->count; offset += layouts[i++].size)
		chunk_writer_init(&writer->chunks[i], &columns->items[i], &layouts[i],
				  out->data + offset);
}

struct error *row_group_render(const struct row_group *group, const struct row_source *source,
			       const struct parquet_columns *columns, struct buffer *out)
{
	AUTO(row_sums) sums = row_group_sums(group, columns);
	AUTO_POINTER(struct chunk_writer) chunks = xcalloc(columns->count, sizeof(*chunks));
	struct group_writer writer = { .sink.take = write_row,
				       .sink.rows_to_skip = group->skipped_rows,
				       .rows_left = sums.rows,
				       .chunks = chunks,
				       .count = columns->count };
	start_chunks(&writer, columns, &sums, out);
	struct error *err = NULL;
	for (size_t part = group->first_part; part < group->end_part && !err; part++) {
		writer.sink.shares_part = writer.sink.rows_to_skip ||
					  (group->ends_within_part && part + 1 == group->end_part);
		err = source->ops->produce(source, part, &writer.sink);
	}
	buffer_deinit(&writer.scratch);
	TRY(err);
	for (size_t i = 0; i < columns->count; i++) {
		if (writer.rows_left || !chunk_writer_is_full(&chunks[i]))
			return trace_index_mismatch();
	}
	return NULL;
}
