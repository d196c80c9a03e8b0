#include "analyses/span_tests.h"

#include "analyses/registry.h"
#include "base/nearest.h"
#include "engine/span_rows.h"
#include "rows/row_filter.h"
#include "select/filter.h"

static struct error *check_tests(const struct row_columns *columns, const char *const *tests,
				 size_t count)
{
	struct row_filter *filter = NULL;
	struct error *err =
		row_filter_create(columns->list.items, columns->list.count, tests, count, &filter);
	row_filter_destroy(filter);
	return err;
}

bool span_tests_suit(const struct trace_set *trace_set, const struct span_table *table,
		     const char *const *tests, size_t count)
{
	if (!count)
		return true;
	AUTO(row_columns) columns;
	span_columns_init(&columns, trace_set);
	span_columns_add(&columns, table);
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

struct error *span_tests_admit(const struct trace_index *trace_index, struct engine *engine,
			       const char *test, struct error *refusal)
{
	if (!trace_set_has_clock(trace_index->trace_set))
		return refusal;
	if (suits_a_pair(trace_index, test)) {
		error_destroy(refusal);
		return NULL;
	}
	AUTO(row_columns) columns;
	span_columns_init(&columns, trace_index->trace_set);
	for (const struct tracker *const *kind = kinds; *kind; kind++) {
		const struct span_table *table = engine_table_of(engine, *kind);
		if (span_table_is_declared(table))
			span_columns_add(&columns, table);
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
