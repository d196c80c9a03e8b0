#include "select/mistakes.h"

#include <errno.h>

#include "base/ascii.h"
#include "base/nearest.h"

struct error *no_such_column(struct catalog *catalog, const struct predicate *predicate)
{
	AUTO(nearest) nearest = { predicate->column };
	for (size_t i = 0; i < FIXED_COLUMN_COUNT; i++)
		nearest_consider(&nearest, fixed_column_names[i]);
	vector_for_each(table, &catalog->tables) {
		const struct columns *columns = catalog_columns(catalog, *table);
		for (size_t i = 0; i < columns->count; i++)
			nearest_consider(&nearest, columns->items[i].name);
	}
	return nearest_offer(&nearest, error_create(EINVAL, "no event class has a column `%s`",
						    predicate->column));
}

struct names {
	VECTOR(const char *) list;
};

DEFINE_VECTOR_DEINIT(names, list);

/* Adds the labels that @column may hold. False if it holds other text too, or there are none. */
static bool find_labels(struct catalog *catalog, const char *column, struct names *ret)
{
	for (size_t class_index = 0; class_index < catalog->class_count; class_index++) {
		struct catalog_class *catalog_class = &catalog->classes[class_index];
		const struct columns *columns = catalog_columns(catalog, catalog_class->table);
		const struct cells *cells = catalog_cells(catalog, catalog_class);
		for (const struct cell *cell = cells->items; cell < cells->items + cells->count;
		     cell++) {
			if (!streq(columns->items[cell->column].name, column))
				continue;
			if (!cell->is_label)
				return false;
			for (size_t i = 0; i < cell->class->mapping_count; i++)
				vector_push(&ret->list, cell->class->mappings[i].label);
		}
	}
	return ret->list.count;
}

struct error *unsuited_value(struct catalog *catalog, const struct predicate *predicate)
{
	struct error *err = predicate_unsuited(predicate);
	AUTO_FREE char *column = xasprintf("%s_label", predicate->column);
	AUTO(names) labels = { 0 };
	if (find_labels(catalog, column, &labels))
		error_append(err, "; its labels are in `%s`", column);
	return err;
}

/* Adds the values that @column can have, and returns what one is called; NULL if it is any. */
static const char *find_values(const struct trace_set *trace_set, const char *column,
			       struct names *ret)
{
	if (streq(column, fixed_column_names[COLUMN_EVENT])) {
		vector_for_each(table, &trace_set->catalog->tables)
			vector_push(&ret->list, (*table)->name);
		return "event class";
	}
	if (streq(column, fixed_column_names[COLUMN_STREAM])) {
		vector_for_each(stream, &trace_set->streams)
			vector_push(&ret->list, (*stream)->name);
		return "stream";
	}
	return strstr(column, "_label") && find_labels(trace_set->catalog, column, ret) ? "label"
											: NULL;
}

static bool any_matches(const struct names *names, const struct operand *operand, bool as_glob)
{
	vector_for_each(name, &names->list) {
		if (as_glob ? ascii_matches_glob(*name, operand->pattern)
			    : streq(*name, operand->text.data))
			return true;
	}
	return false;
}

/* @name as a VALUE in a path. The caller frees it. */
static char *spell_value(const char *name)
{
	struct buffer out = { 0 };
	for (; *name; name++)
		buffer_printf(&out, strchr("/%,", *name) ? "%%%02X" : "%c", *name);
	return buffer_take(&out);
}

static struct error *no_such_value(const char *noun, const struct names *names,
				   const struct operand *operand, bool is_glob)
{
	struct error *err = error_create(ENOENT, "no %s %s `%s`", noun,
					 is_glob ? "matches" : "is named", operand->text.data);
	if (!is_glob && any_matches(names, operand, true))
		return error_append(err, "; wildcards need the operator `glob`");
	AUTO(nearest) nearest = { operand->text.data };
	vector_for_each(name, &names->list) {
		AUTO_FREE char *spelled = spell_value(*name);
		nearest_consider(&nearest, spelled);
	}
	return nearest_offer(&nearest, err);
}

struct error *test_find_mistake(const struct trace_set *trace_set, const char *test)
{
	AUTO(predicate) predicate;
	TRY(predicate_parse(&predicate, test));
	bool is_glob = predicate.op == PREDICATE_GLOB;
	if (!is_glob && predicate.op != PREDICATE_EQ && predicate.op != PREDICATE_NE)
		return NULL;
	AUTO(names) names = { 0 };
	const char *noun = find_values(trace_set, predicate.column, &names);
	vector_for_each(operand, &predicate.operands) {
		/* A value with several labels has them joined by a bar. */
		if (noun && !strchr(operand->text.data, '|') &&
		    !any_matches(&names, operand, is_glob))
			return no_such_value(noun, &names, operand, is_glob);
	}
	return NULL;
}
