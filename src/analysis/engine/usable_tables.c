#include "engine/usable_tables.h"

#include <errno.h>

static void ignore_row(struct span_sink *sink, const struct span_row *row)
{
	(void)sink;
	(void)row;
}

/* Running the last chapter needs all before it, or the checkpoint that shows that they passed. */
static struct error *check_limits(struct engine *engine, struct span_table *const *tables,
				  size_t count)
{
	const uint64_t *counts = engine->schedule->selection->table_counts;
	AUTO(span_tables) large = { 0 };
	for (size_t i = 0; i < count; i++) {
		TRY(engine_prepare(engine, tables[i]));
		if (span_table_beginnings(tables[i], engine->meanings, counts) >
		    engine_context(engine)->most_open_spans)
			vector_push(&large.list, tables[i]);
	}
	if (!large.list.count)
		return NULL;
	AUTO(plan) plan;
	TRY(plan_init(&plan, engine, large.list.items, large.list.count));
	struct span_sink sink = { &SCOPE_ALL, .is_light = true, .take = ignore_row };
	return plan_run(&plan, engine_chapter_count(engine), &sink);
}

/* After @err, from all of them together. Returns that, unless it was such a table's. */
static struct error *leave_out(struct error *err, struct span_tables *tables, struct engine *engine,
			       struct span_tables *left_out)
{
	if (!err || err->code != EFBIG)
		return err;
	size_t kept = 0;
	vector_for_each(table, &tables->list) {
		struct error *own = check_limits(engine, table, 1);
		if (!own) {
			tables->list.items[kept++] = *table;
			continue;
		}
		error_destroy(err);
		err = NULL;
		if (own->code != EFBIG)
			return own;
		error_append(own, "; profile/ goes on without spans/%s", (*table)->path);
		engine_log(engine, own->message);
		error_destroy(own);
		vector_push(&left_out->list, *table);
	}
	tables->list.count = kept;
	return err;
}

struct error *span_tables_keep_usable(struct span_tables *tables, struct engine *engine,
				      struct span_tables *left_out)
{
	return leave_out(check_limits(engine, tables->list.items, tables->list.count), tables,
			 engine, left_out);
}

static struct error *run_job(const struct span_tables *tables, struct engine *engine,
			     struct error *(*job)(const struct plan *plan, void *arg), void *arg)
{
	AUTO(plan) plan;
	TRY(plan_init(&plan, engine, tables->list.items, tables->list.count));
	return job(&plan, arg);
}

struct error *span_tables_run_usable(struct span_tables *tables, struct engine *engine,
				     struct error *(*job)(const struct plan *plan, void *arg),
				     void *arg)
{
	AUTO(span_tables) left_out = { 0 };
	TRY(leave_out(run_job(tables, engine, job, arg), tables, engine, &left_out));
	return left_out.list.count ? run_job(tables, engine, job, arg) : NULL;
}
