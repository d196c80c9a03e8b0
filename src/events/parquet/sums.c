#include "parquet/sums.h"

static void clear(struct row_sums *sums, size_t count)
{
	sums->rows = sums->bytes = 0;
	for (size_t i = 0; i < count; i++)
		sums->columns[i] = (struct column_sums){ .least = INT64_MAX, .most = INT64_MIN };
}

void row_sums_init(struct row_sums *sums, const struct parquet_columns *columns)
{
	sums->columns = xcalloc(columns->count, sizeof(*sums->columns));
	clear(sums, columns->count);
}

void row_sums_deinit(struct row_sums *sums)
{
	free(sums->columns);
}

/* A slice holds only the sums that its columns can have. */

static void encode_column(struct buffer *out, const struct parquet_column *column,
			  const struct column_sums *sums)
{
	if (!column->row.required)
		varint_put(out, sums->nulls);
	if (column->row.list) {
		varint_put(out, sums->empty_lists);
		varint_put(out, sums->elements);
	}
	if (column->physical == PHYSICAL_BYTE_ARRAY)
		varint_put(out, sums->bytes);
	if (column->row.has_bounds) {
		varint_put(out, (uint64_t)sums->least);
		varint_put(out, (uint64_t)sums->most - (uint64_t)sums->least);
	}
}

static void add_column(struct column_sums *sums, const struct parquet_column *column,
		       struct varint_reader *in)
{
	if (!column->row.required)
		sums->nulls += varint_get(in);
	if (column->row.list) {
		sums->empty_lists += varint_get(in);
		sums->elements += varint_get(in);
	}
	if (column->physical == PHYSICAL_BYTE_ARRAY)
		sums->bytes += varint_get(in);
	if (column->row.has_bounds) {
		uint64_t least = varint_get(in), most = least + varint_get(in);
		sums->least = MIN(sums->least, (int64_t)least);
		sums->most = MAX(sums->most, (int64_t)most);
	}
}

struct slice_sums slice_sums_next(struct varint_reader *in)
{
	struct slice_sums slice;
	slice.rows = varint_get(in);
	slice.bytes = varint_get(in);
	slice.columns = varint_get_bytes(in);
	return slice;
}

void row_sums_add(struct row_sums *sums, const struct parquet_columns *columns,
		  struct varint_reader *in)
{
	struct slice_sums slice = slice_sums_next(in);
	sums->rows += slice.rows;
	sums->bytes += slice.bytes;
	for (size_t i = 0; i < columns->count; i++)
		add_column(&sums->columns[i], &columns->items[i], &slice.columns);
}

static void end_slice(struct row_summer *summer)
{
	const struct parquet_columns *columns = summer->columns;
	summer->scratch.length = 0;
	for (size_t i = 0; i < columns->count; i++)
		encode_column(&summer->scratch, &columns->items[i], &summer->sums.columns[i]);
	varint_put(summer->out, summer->sums.rows);
	varint_put(summer->out, summer->sums.bytes);
	varint_put_bytes(summer->out, summer->scratch.data, summer->scratch.length);
	clear(&summer->sums, columns->count);
}

/* These two return the bytes that the value takes beyond its column's value_bytes. */

static uint64_t sum_list(struct column_sums *sums, const struct parquet_column *column,
			 const struct datum *list, struct buffer *scratch)
{
	bool of_text = list->element_type == DATUM_TEXT;
	uint64_t elements = of_text ? 0 : list->size / sizeof(list->number), bytes = 0;
	for (size_t offset = 0; of_text && offset < list->size; elements++) {
		struct datum element = datum_list_next(list, &offset);
		bytes += stored_bytes(column, &element, scratch).size;
	}
	sums->empty_lists += !elements;
	sums->elements += elements;
	sums->bytes += bytes;
	return bytes + elements * MAX(column->value_bytes, 1);
}

static ALWAYS_INLINE uint64_t sum_value(struct column_sums *sums,
					const struct parquet_column *column,
					const struct datum *datum, struct buffer *scratch)
{
	if (datum->type == DATUM_ABSENT) {
		sums->nulls++;
	} else if (column->row.has_bounds) {
		sums->least = MIN(sums->least, (int64_t)datum->number);
		sums->most = MAX(sums->most, (int64_t)datum->number);
	} else if (column->row.list) {
		return sum_list(sums, column, datum, scratch);
	} else if (column->physical == PHYSICAL_BYTE_ARRAY) {
		size_t size = stored_bytes(column, datum, scratch).size;
		sums->bytes += size;
		/* Names go in a dictionary where that is smaller. */
		return datum->type == DATUM_NAME ? 0 : size;
	}
	return 0;
}

static bool sum_row(struct row_sink *sink, const struct datum *row)
{
	struct row_summer *summer = CONTAINER_OF(sink, struct row_summer, sink);
	const struct parquet_column *columns = summer->columns->items;
	struct row_sums *sums = &summer->sums;
	uint64_t bytes = summer->row_bytes;
	for (size_t *i = summer->varying.items, left = summer->varying.count; left; left--, i++)
		bytes += sum_value(&sums->columns[*i], &columns[*i], &row[*i], &summer->scratch);
	sums->bytes += bytes;
	if (++sums->rows == MOST_GROUP_ROWS || sums->bytes >= MOST_GROUP_BYTES)
		end_slice(summer);
	return true;
}

void row_summer_init(struct row_summer *summer, const struct parquet_columns *columns,
		     struct buffer *out)
{
	*summer = (struct row_summer){ .sink = { .take = sum_row, .only_measures = true },
				       .columns = columns,
				       .out = out };
	row_sums_init(&summer->sums, columns);
	for (size_t i = 0; i < columns->count; i++) {
		const struct parquet_column *column = &columns->items[i];
		summer->row_bytes += MAX(column->value_bytes, 1);
		if (row_column_varies(&column->row))
			vector_push(&summer->varying, i);
	}
}

void row_summer_deinit(struct row_summer *summer)
{
	if (summer->sums.rows)
		end_slice(summer);
	row_sums_deinit(&summer->sums);
	free(summer->varying.items);
	buffer_deinit(&summer->scratch);
}
