#include "meanings/picked_events.h"

#include <errno.h>

#include "base/name.h"
#include "base/nearest.h"
#include "select/predicate.h"

void picked_events_deinit(struct picked_events *picked)
{
	vector_for_each(test, &picked->tests)
		row_filter_destroy(test->filter);
	free(picked->tests.items);
	table_reader_destroy(picked->reader);
}

struct error *no_such_class(const struct catalog *catalog, const char *name)
{
	AUTO(nearest) nearest = { name };
	vector_for_each(table, &catalog->tables)
		nearest_consider(&nearest, (*table)->file_name);
	return nearest_offer(&nearest, error_create(ENOENT, "no event class is named `%s`", name));
}

struct error *find_table(const struct catalog *catalog, const char *name, struct table **ret)
{
	AUTO_BUFFER escaped = { 0 };
	name_escape(&escaped, name, strlen(name));
	*ret = catalog_find_table(catalog, buffer_string(&escaped));
	return *ret || (*ret = catalog_find_table(catalog, name)) ? NULL
								  : no_such_class(catalog, name);
}

struct error *find_column(struct catalog *catalog, struct table *table, const char *name,
			  size_t *ret)
{
	*ret = STREAM_COLUMN;
	if (streq(name, fixed_column_names[COLUMN_STREAM]))
		return NULL;
	const struct columns *columns = catalog_columns(catalog, table);
	for (*ret = 0; *ret < columns->count; ++*ret) {
		if (streq(columns->items[*ret].name, name))
			return NULL;
	}
	*ret = NO_COLUMN;
	AUTO(nearest) nearest = { name };
	for (size_t i = 0; i < columns->count; i++)
		nearest_consider(&nearest, columns->items[i].name);
	return nearest_offer(&nearest,
			     error_create(EINVAL, "%s has no column `%s`", table->name, name));
}

/* A label's cell follows that of its number. */
size_t twin_column(struct catalog *catalog, struct table *table, size_t column, bool of_labels)
{
	for (struct catalog_class *class = table->first; class; class = class->next) {
		const struct cells *cells = catalog_cells(catalog, class);
		for (size_t i = 1; i < cells->count; i++) {
			const struct cell *cell = &cells->items[i];
			if (cell->is_label && cell[of_labels ? -1 : 0].column == column)
				return cell[of_labels ? 0 : -1].column;
		}
	}
	return NO_COLUMN;
}

struct error *picked_events_add_test(struct picked_events *picked, struct catalog *catalog,
				     const char *test)
{
	AUTO(predicate) predicate;
	TRY(predicate_parse(&predicate, test));
	struct column_test own = { .hash = predicate.key };
	TRY(find_column(catalog, picked->table, predicate.column, &own.column));
	if (own.column == STREAM_COLUMN)
		return error_create(EINVAL, "a rule can test only fields, and `stream` is none");
	size_t labels = twin_column(catalog, picked->table, own.column, true);
	if (labels != NO_COLUMN &&
	    (predicate.op == PREDICATE_GLOB || !predicate_suits(&predicate, VALUE_NUMBER)))
		own.column = labels;
	if (!picked->reader)
		picked->reader = table_reader_create(catalog, picked->table);
	struct row_column column = table_reader_columns(picked->reader)[own.column];
	column.name = predicate.column;
	TRY(row_filter_create(&column, 1, &test, 1, &own.filter));
	vector_push(&picked->tests, own);
	return NULL;
}

bool picked_events_pass(const struct picked_events *picked, struct event *event)
{
	AUTO_BUFFER bytes = { 0 };
	AUTO_BUFFER scratch = { 0 };
	vector_for_each(test, &picked->tests) {
		struct datum value;
		table_reader_read(picked->reader, event, test->column, test->column + 1, &bytes,
				  &value);
		if (!row_filter_accepts(test->filter, &value, &scratch))
			return false;
	}
	return true;
}
