#include "engine/batched_rows.h"

#include "engine/history.h"
#include "engine/stored_rows.h"
#include "indexer/checkpoints.h"

#define TABLES_BEFORE_BATCHES 2

/* What a stored row is taken to need. A batch may fill half of the checkpoints' memory. */
#define ROW_BYTES 40

static int compare_paths(const void *left, const void *right)
{
	return strcmp((*(struct span_table *const *)left)->path,
		      (*(struct span_table *const *)right)->path);
}

/* Those of the same tracker, in the order of a listing. */
static void find_neighbours(struct span_tables *ret, struct engine *engine,
			    struct span_table *table)
{
	SCOPED_LOCK(&engine->mutex);
	table->was_opened = true;
	size_t opened = 0;
	vector_for_each(other, &engine->tables) {
		if ((*other)->tracker != table->tracker)
			continue;
		opened += (*other)->was_opened;
		vector_push(&ret->list, *other);
	}
	if (opened <= TABLES_BEFORE_BATCHES)
		ret->list.count = 0;
	vector_sort(&ret->list, compare_paths);
}

void batch_find(struct span_tables *ret, struct engine *engine, struct span_table *table)
{
	AUTO(span_tables) all = { 0 };
	find_neighbours(&all, engine, table);
	uint64_t room = engine_context(engine)->checkpoints.limit / 2 / ROW_BYTES, rows = 0;
	bool has_table = false;
	vector_for_each(other, &all.list) {
		uint64_t own = span_table_beginnings(*other, engine->meanings,
						     engine->schedule->selection->table_counts);
		if (own > room / 2)
			continue;
		if (rows + own > room) {
			if (has_table)
				break;
			rows = ret->list.count = 0;
		}
		rows += own;
		has_table |= *other == table;
		vector_push(&ret->list, *other);
	}
	if (!has_table)
		ret->list.count = 0;
}

struct storer {
	struct span_sink sink;
	struct row_writer *writers; /* by table */
};

static void store_row(struct span_sink *sink, const struct span_row *row)
{
	row_writer_put(&CONTAINER_OF(sink, struct storer, sink)->writers[row->table], row,
		       row->run->table->columns.list.count);
}

static uint64_t rows_hash(const struct engine *engine, const struct span_table *table,
			  size_t chapter)
{
	return hash_string(table_hash_before(table, engine->schedule, chapter + 1), "rows");
}

static struct error *store_batch(const struct span_tables *batch, struct engine *engine,
				 const struct span_table *table, size_t chapter, struct buffer *ret)
{
	AUTO(plan) plan;
	TRY(plan_init(&plan, engine, batch->list.items, batch->list.count));
	AUTO_POINTER(struct row_writer) writers = xcalloc(plan.table_count, sizeof(*writers));
	struct storer storer = { { &SCOPE_ALL, .is_light = true, .take = store_row }, writers };
	struct error *err = plan_run(&plan, chapter, &storer.sink);
	for (size_t i = 0; i < plan.table_count; i++) {
		const struct buffer *rows = &writers[i].out;
		if (!err)
			checkpoint_put(engine_context(engine),
				       rows_hash(engine, plan.tables[i], chapter), rows);
		if (plan.tables[i] == table)
			buffer_append(ret, rows->data, rows->length);
		row_writer_deinit(&writers[i]);
	}
	return err;
}

struct error *batch_run(const struct span_tables *batch, struct engine *engine,
			const struct span_table *table, size_t chapter, struct span_sink *sink)
{
	AUTO_BUFFER rows = { 0 };
	if (!checkpoint_get(engine_context(engine), rows_hash(engine, table, chapter), &rows))
		TRY(store_batch(batch, engine, table, chapter, &rows));
	struct row_reader reader = { varint_reader(rows.data, rows.length) };
	for (struct span_row row; !sink->is_stopped && row_reader_next(&reader, &row);) {
		if (scope_has(sink->scope, row.span, span_row_stream(&row), row.end_key, false))
			sink->take(sink, &row);
	}
	return NULL;
}
