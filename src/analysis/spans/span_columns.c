#include "spans/span_columns.h"

#include "base/nearest.h"
#include "rows/row_filter.h"
#include "rows/table_reader.h"
#include "select/filter.h"
#include "spans/details.h"

static const struct row_column common_columns[COMMON_SPAN_COLUMN_COUNT] = {
	{ "time_ns", ROW_INT64, .required = true, .has_bounds = true },
	{ "rel_ns", ROW_INT64, .required = true, .has_bounds = true },
	{ "duration_ns", ROW_INT64, .required = true, .has_bounds = true },
	{ "stream", ROW_TEXT, .required = true },
	{ "name", ROW_TEXT },
	{ "tid", ROW_INT64 },
	{ "pid", ROW_INT64 },
	{ "comm", ROW_TEXT },
	{ "doubtful", ROW_BOOL, .required = true },
};

/* Each up to one without a name. span_rows.c fills them in this order. */
static const struct row_column own_columns[BUILT_IN_KIND_COUNT][6] = {
	[SPAN_RUNNING] = { { "cpu", ROW_INT64 }, { "state", ROW_INT64 } },
	[SPAN_WAKEUPS] = { { "cpu", ROW_INT64 }, { "waker_tid", ROW_INT64 } },
	[SPAN_SYSCALLS] = { { "ret", ROW_INT64 },
			    { "entry", ROW_JSON, .required = true },
			    { "exit", ROW_JSON, .required = true } },
	[SPAN_INTERRUPTS] = { { "cpu", ROW_INT64 },
			      { "kind", ROW_TEXT, .required = true },
			      { "number", ROW_INT64 } },
	[SPAN_CALLS] = { { "depth", ROW_INT32, .required = true },
			 { "self_ns", ROW_INT64, .required = true },
			 { "address", ROW_UINT64 },
			 { "binary", ROW_TEXT },
			 { "source", ROW_TEXT } },
};

static void add_common(struct span_columns *columns, const struct trace_set *trace_set)
{
	for (size_t i = 0; i < COMMON_SPAN_COLUMN_COUNT; i++)
		vector_push(&columns->list, common_columns[i]);
	const char **names = ARENA_NEW(&columns->arena, const char *, trace_set->streams.count);
	for (size_t i = 0; i < trace_set->streams.count; i++)
		names[i] = trace_set->streams.items[i]->name;
	columns->list.items[SPAN_STREAM].names = names;
	columns->list.items[SPAN_STREAM].name_count = trace_set->streams.count;
}

static void add_own(struct span_columns *columns, enum span_kind kind)
{
	for (const struct row_column *column = own_columns[kind]; column->name; column++)
		vector_push(&columns->list, *column);
}

static void add_class(struct span_columns *columns, struct catalog *catalog, struct table *class,
		      enum span_side side, struct map *taken)
{
	const struct columns *own = catalog_columns(catalog, class);
	struct table_reader *reader = table_reader_create(catalog, class);
	for (size_t i = pair_first_column(own, side); i < own->count; i++) {
		struct row_column column = table_reader_columns(reader)[i];
		bool is_taken = own->items[i].section == SECTION_PAYLOAD &&
				map_has_name(taken, column.name);
		AUTO_FREE char *name = xasprintf("%s%s",
						 side == SIDE_END ? "end_"
						 : is_taken	  ? "payload_"
								  : "",
						 column.name);
		AUTO_FREE char *unique = map_claim_name(taken, name);
		column.name = arena_strdup(&columns->arena, unique);
		vector_push(&columns->list, column);
	}
	table_reader_destroy(reader);
}

void span_columns_init(struct span_columns *columns, const struct trace_index *trace_index,
		       const struct span_table *table)
{
	*columns = (struct span_columns){ 0 };
	add_common(columns, trace_index->trace_set);
	if (table->kind < BUILT_IN_KIND_COUNT) {
		add_own(columns, table->kind);
		return;
	}
	AUTO_MAP taken = { 0 };
	vector_for_each(column, &columns->list)
		free(map_claim_name(&taken, column->name));
	struct catalog *catalog = trace_index->formats->catalog;
	add_class(columns, catalog, table->classes[SIDE_BEGIN], SIDE_BEGIN, &taken);
	columns->first_of_end = columns->list.count;
	add_class(columns, catalog, table->classes[SIDE_END], SIDE_END, &taken);
}

void span_columns_deinit(struct span_columns *columns)
{
	free(columns->list.items);
	arena_deinit(&columns->arena);
}

static struct error *check_tests(const struct span_columns *columns, const char *const *tests,
				 size_t count)
{
	struct row_filter *filter = NULL;
	struct error *err =
		row_filter_create(columns->list.items, columns->list.count, tests, count, &filter);
	row_filter_destroy(filter);
	return err;
}

bool span_columns_suit(const struct trace_index *trace_index, const struct span_table *table,
		       const char *const *tests, size_t count)
{
	AUTO(span_columns) columns;
	span_columns_init(&columns, trace_index, table);
	struct error *err = check_tests(&columns, tests, count);
	error_destroy(err);
	return !err;
}

static bool suits_events(const struct trace_index *trace_index, const char *test)
{
	struct filter *filter = NULL;
	struct error *err = filter_create(trace_index->formats, &test, 1, &filter);
	filter_destroy(filter);
	error_destroy(err);
	return !err;
}

/* A pair has the columns of its classes, some of them behind a prefix. */
static bool suits_a_pair(const struct trace_index *trace_index, const char *test)
{
	static const char *const prefixes[] = { "end_", "payload_" };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		const char *rest = skip_prefix(test, prefixes[i]);
		if (rest && suits_events(trace_index, rest))
			return true;
	}
	return false;
}

struct error *span_columns_admit(const struct trace_index *trace_index,
				 const struct meanings *meanings, const char *test,
				 struct error *refusal)
{
	if (!trace_set_has_clock(trace_index->trace_set))
		return refusal;
	if (suits_a_pair(trace_index, test)) {
		error_destroy(refusal);
		return NULL;
	}
	AUTO(span_columns) columns = { 0 };
	add_common(&columns, trace_index->trace_set);
	for (enum span_kind kind = 0; kind < BUILT_IN_KIND_COUNT; kind++) {
		if (span_kind_is_declared(kind, meanings))
			add_own(&columns, kind);
	}
	AUTO_FREE char *name = xstrndup(test, strcspn(test, ":"));
	AUTO(nearest) nearest = { name };
	vector_for_each(column, &columns.list) {
		if (streq(column->name, name)) {
			error_destroy(refusal);
			return check_tests(&columns, &test, 1);
		}
		nearest_consider(&nearest, column->name);
	}
	return nearest_offer(&nearest, refusal);
}
