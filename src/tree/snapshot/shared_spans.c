#include "snapshot/shared_spans.h"

#include "threads/schedule_load.h"

struct request {
	const struct schedule *schedule;
	const struct symbols *symbols;
	const struct span_table *tables;
	size_t count;
};

static struct error *create_history(const void *arg, void **ret)
{
	const struct request *request = arg;
	*ret = span_history_create(request->schedule, request->symbols, request->tables,
				   request->count);
	return NULL;
}

static void get_history(void *history)
{
	span_history_get(history);
}

static void put_history(void *history)
{
	span_history_put(history);
}

static size_t history_memory(const void *history)
{
	return span_history_memory(history);
}

struct error *snapshot_span_history(struct snapshot *snapshot, const struct span_table *tables,
				    size_t count, struct span_history **ret)
{
	static const struct lru_ops ops = { create_history, get_history, put_history,
					    history_memory };
	struct schedule *schedule;
	TRY(snapshot_schedule(snapshot, &schedule));
	TRY(schedule_load(schedule));
	AUTO_BUFFER key = { 0 };
	varint_put(&key, count);
	struct symbols *symbols = NULL;
	for (size_t i = 0; i < count; i++) {
		varint_put_string(&key, tables[i].path);
		if (tables[i].kind == SPAN_CALLS)
			symbols = snapshot_symbols(snapshot);
	}
	if (symbols)
		TRY(symbols_load(symbols));
	void *history;
	TRY(snapshot_share(snapshot, &ops, &key,
			   &(struct request){ schedule, symbols, tables, count }, &history));
	*ret = history;
	return NULL;
}

struct error *snapshot_listed_spans(struct snapshot *snapshot, struct span_tables *ret)
{
	struct schedule *schedule;
	TRY(snapshot_schedule(snapshot, &schedule));
	TRY(selection_count(schedule->selection));
	span_tables_find(ret, snapshot->trace_set->catalog, schedule->meanings,
			 schedule->selection->table_counts);
	return NULL;
}

struct error *snapshot_listed_history(struct snapshot *snapshot, struct span_history **ret)
{
	AUTO(span_tables) tables = { 0 };
	TRY(snapshot_listed_spans(snapshot, &tables));
	return snapshot_span_history(snapshot, tables.list.items, tables.list.count, ret);
}
