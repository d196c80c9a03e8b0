#include "parquet/parquet_file.h"

#include "parquet/footer.h"
#include "parquet/parquet.h"

static uint64_t sums_key(const void *arg, size_t part)
{
	const struct parquet_file *file = arg;
	return hash_u64(file->columns_key, file->source->ops->part_key(file->source, part));
}

static struct error *make_sums(void *arg, size_t part, struct buffer *out)
{
	const struct parquet_file *file = arg;
	AUTO(row_summer) summer;
	row_summer_init(&summer, &file->columns, out);
	return file->source->ops->produce(file->source, part, &summer.sink);
}

static struct error *render(const struct parts *parts, size_t group, struct buffer *out)
{
	const struct parquet_file *file = CONTAINER_OF(parts, struct parquet_file, parts);
	return row_group_render(&file->groups.list.items[group], file->source, &file->columns, out);
}

static uint64_t version(const struct parts *parts)
{
	const struct parquet_file *file = CONTAINER_OF(parts, struct parquet_file, parts);
	uint64_t hash = hash_bytes(0, parts->trailer.data, parts->trailer.length);
	vector_for_each(group, &file->groups.list) {
		for (size_t part = group->first_part; part < group->end_part; part++)
			hash = hash_u64(hash, sums_key(file, part));
	}
	return hash;
}

static void destroy(struct parts *parts)
{
	struct parquet_file *file = CONTAINER_OF(parts, struct parquet_file, parts);
	free(file->sizes);
	row_groups_deinit(&file->groups);
	parquet_columns_deinit(&file->columns);
	row_source_destroy(file->source);
	free(file);
}

struct parquet_file *parquet_file_create(struct row_source *source)
{
	static const struct parts_ops ops = { .render = render,
					      .destroy = destroy,
					      .version = version };
	struct parquet_file *file = xmalloc(sizeof(*file));
	*file = (struct parquet_file){
		.parts = { .ops = &ops,
			   .trace_index = source->trace_index,
			   .memory = source->memory },
		.source = source,
		.columns_key = row_source_columns_key(source),
		.sums = { .trace_index = source->trace_index,
			  .kind = RECORD_PARQUET_SUMS,
			  .count = source->part_count,
			  .key = sums_key,
			  .make = make_sums,
			  .arg = file },
	};
	parquet_columns_init(&file->columns, source);
	return file;
}

static struct error *lay_out(struct parquet_file *file)
{
	struct parts *parts = &file->parts;
	AUTO_BUFFER records = { 0 };
	TRY(part_records_obtain(&file->sums, &records));
	row_groups_init(&file->groups, &records, file->source->part_count);
	parts->count = file->groups.list.count;
	parts->sizes = file->sizes = xcalloc(parts->count, sizeof(*file->sizes));
	buffer_puts(&parts->header, PARQUET_MAGIC);
	return footer_write(file->source, &file->columns, &file->groups, file->sizes,
			    &parts->trailer);
}

struct error *parquet_file_finish(struct parquet_file *file, struct parts **ret)
{
	struct error *err = lay_out(file);
	if (err)
		parts_destroy(&file->parts);
	else
		*ret = &file->parts;
	return err;
}

struct error *parquet_parts(struct row_source *source, struct parts **ret)
{
	return parquet_file_finish(parquet_file_create(source), ret);
}
