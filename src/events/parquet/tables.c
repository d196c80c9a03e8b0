/*
 * The file of one table. Summing it walks every block that has the table, so `ls -l parquet/` or a
 * copy would walk the trace some 40 times. Whoever goes on to a third table therefore has the sums
 * of all the rest made in one pass, which costs about as much as four of one.
 */
#include "parquet/parquet.h"
#include "parquet/parquet_file.h"
#include "rows/table_rows.h"

#define TABLES_SUMMED_ALONE 2

/* Of all the tables in a pass: each column takes some 400 bytes, and 50 more for each worker. */
#define MOST_PASS_COLUMNS 50000

struct pass {
	struct selection *selection;
	/* By table; NULL for those that are left out. */
	struct parquet_file **files;
	struct row_source **sources;
	size_t table_count;
	/* By chapter: for each table that is there, its index and its slices. */
	struct buffer *found;
	size_t chapter_count;
};

struct table_summer {
	struct row_summer summer;
	struct buffer slices;
};

/* One chapter's, made as their tables turn up. */
struct chapter_summers {
	const struct pass *pass;
	struct table_summer **by_table;
};

static struct row_sink *summer_for(void *arg, const struct table *table)
{
	struct chapter_summers *summers = arg;
	struct table_summer **own = &summers->by_table[table->index];
	if (!*own) {
		*own = xcalloc(1, sizeof(**own));
		row_summer_init(&(*own)->summer, &summers->pass->files[table->index]->columns,
				&(*own)->slices);
	}
	return &(*own)->summer.sink;
}

static struct error *sum_chapter(void *arg, size_t chapter)
{
	const struct pass *pass = arg;
	AUTO_POINTER(struct table_summer *) by_table = xcalloc(pass->table_count, sizeof(void *));
	struct chapter_summers summers = { .pass = pass, .by_table = by_table };
	struct error *err = table_rows_produce_many(pass->selection, chapter, pass->sources,
						    summer_for, &summers);
	for (size_t table = 0; table < pass->table_count; table++) {
		struct table_summer *own = by_table[table];
		if (!own)
			continue;
		row_summer_deinit(&own->summer);
		varint_put(&pass->found[chapter], table);
		varint_put_bytes(&pass->found[chapter], own->slices.data, own->slices.length);
		buffer_deinit(&own->slices);
		free(own);
	}
	pass->selection->trace_index->context->parts_measured++;
	return err;
}

/* Regroups by table what was found by chapter. */
static void keep_sums(const struct pass *pass)
{
	AUTO_POINTER(struct varint_reader) left = xcalloc(pass->chapter_count, sizeof(*left));
	for (size_t i = 0; i < pass->chapter_count; i++)
		left[i] = varint_reader(pass->found[i].data, pass->found[i].length);
	for (size_t table = 0; table < pass->table_count; table++) {
		if (!pass->files[table])
			continue;
		AUTO_BUFFER records = { 0 };
		for (size_t i = 0; i < pass->chapter_count; i++) {
			struct varint_reader next = left[i], slices = { 0 };
			if (varint_more(&next) && varint_get(&next) == table) {
				slices = varint_get_bytes(&next);
				left[i] = next;
			}
			varint_put_bytes(&records, slices.at, (size_t)(slices.end - slices.at));
		}
		part_records_keep(&pass->files[table]->sums, &records);
	}
	trace_index_save_soon(pass->selection->trace_index);
}

static struct error *run_pass(struct pass *pass)
{
	struct trace_index *trace_index = pass->selection->trace_index;
	struct table **tables = trace_index->trace_set->catalog->tables.items;
	size_t columns = 0;
	for (size_t i = 0; i < pass->table_count && columns < MOST_PASS_COLUMNS; i++) {
		if (!pass->selection->table_counts[i])
			continue;
		TRY(table_rows_create(pass->selection, tables[i], &pass->sources[i]));
		pass->files[i] = parquet_file_create(pass->sources[i]);
		columns += pass->sources[i]->column_count;
	}
	TRY(pool_for(trace_index->context->pool, pass->chapter_count, sum_chapter, pass));
	keep_sums(pass);
	return NULL;
}

static struct error *sum_all_tables(struct selection *selection, size_t chapter_count)
{
	size_t table_count = selection->trace_index->trace_set->catalog->tables.count;
	struct pass pass = { .selection = selection,
			     .files = xcalloc(table_count, sizeof(void *)),
			     .sources = xcalloc(table_count, sizeof(void *)),
			     .table_count = table_count,
			     .found = xcalloc(chapter_count, sizeof(*pass.found)),
			     .chapter_count = chapter_count };
	struct error *err = run_pass(&pass);
	for (size_t i = 0; i < chapter_count; i++)
		buffer_deinit(&pass.found[i]);
	for (size_t i = 0; i < table_count; i++)
		parts_destroy(pass.files[i] ? &pass.files[i]->parts : NULL);
	free(pass.files);
	free(pass.sources);
	free(pass.found);
	return err;
}

/* While following, each file is better off summing only its new chapters. */
static bool calls_for_pass(struct selection *selection, const struct parquet_file *file)
{
	AUTO_BUFFER records = { 0 };
	return !selection->trace_index->trace_set->growing &&
	       !part_records_find(&file->sums, &records) &&
	       selection->tables_summed++ == TABLES_SUMMED_ALONE;
}

struct error *parquet_parts_of_table(struct selection *selection, struct table *table,
				     struct parts **ret)
{
	struct row_source *source;
	TRY(table_rows_create(selection, table, &source));
	struct parquet_file *file = parquet_file_create(source);
	/* A fault that is this table's too, or an interruption, comes up again in finishing. */
	if (calls_for_pass(selection, file))
		error_destroy(sum_all_tables(selection, source->part_count));
	return parquet_file_finish(file, ret);
}
