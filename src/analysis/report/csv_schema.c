/* The schema of a CSV file, and info/schema.json. */
#include "report/csv_schema.h"

#include "report/json.h"
#include "report/report.h"

struct csv_schema csv_schema_of(struct arena *arena, struct catalog *catalog, struct table *table)
{
	static const char *const sections[SECTION_COUNT] = { "packet", "context", "payload" };
	const struct columns *columns = catalog_columns(catalog, table);
	size_t count = FIXED_COLUMN_COUNT + columns->count;
	struct csv_column *items = ARENA_NEW(arena, struct csv_column, count);
	for (int i = 0; i < FIXED_COLUMN_COUNT; i++)
		items[i] = (struct csv_column){ fixed_column_names[i],
						i < COLUMN_STREAM ? COLUMN_INT64 : COLUMN_TEXT };
	struct csv_column *own = items + FIXED_COLUMN_COUNT;
	for (size_t i = 0; i < columns->count; i++) {
		const struct column *column = &columns->items[i];
		own[i] = (struct csv_column){ column->name, column->type,
					      .section = sections[column->section] };
	}
	for (struct catalog_class *entry = table->first; entry; entry = entry->next) {
		const struct cells *cells = catalog_cells(catalog, entry);
		for (size_t i = 0; i < cells->count; i++) {
			const struct cell *cell = &cells->items[i];
			if (cell->class->type == FIELD_ARRAY || cell->class->type == FIELD_VARIANT)
				own[cell->column].mixed = own[cell->column].type == COLUMN_TEXT;
		}
	}
	return (struct csv_schema){ items, count };
}

static void put_class(struct json_writer *json, struct catalog *catalog, struct table *table)
{
	static const char *const types[] = {
		[COLUMN_BOOL] = "bool",	    [COLUMN_INT64] = "int64",	[COLUMN_UINT64] = "uint64",
		[COLUMN_INT128] = "int128", [COLUMN_FLOAT] = "float32", [COLUMN_DOUBLE] = "float64",
		[COLUMN_TEXT] = "string",   [COLUMN_HEX] = "hex",	[COLUMN_JSON] = "json",
	};
	AUTO(arena) arena = { 0 };
	struct csv_schema schema = csv_schema_of(&arena, catalog, table);
	json_open_class(json, table);
	int64_t level;
	bool has_level = table_log_level(table, &level);
	if (has_level)
		json_put_integer(json, "log_level", level);
	else
		json_put_raw(json, "log_level", "null");
	json_put_string_or_null(json, "log_level_name", has_level ? log_level_name(level) : NULL);
	json_open(json, "columns", '[', JSON_ALWAYS_LINES);
	for (size_t i = 0; i < schema.count; i++) {
		const struct csv_column *column = &schema.items[i];
		json_open(json, NULL, '{', JSON_ONE_LINE);
		json_put_string(json, "name", column->name);
		json_put_string(json, "type", column->mixed ? "mixed" : types[column->type]);
		json_put_string_or_null(json, "section", column->section);
		json_close(json);
	}
	json_close(json);
	json_close(json);
}

struct error *report_schema_json(struct selection *selection, struct buffer *out)
{
	/* Counts would do, but whoever asks for the types of CSV files reads those next. */
	TRY(selection_measure(selection));
	struct catalog *catalog = selection->trace_index->trace_set->catalog;
	struct json_writer json = json_begin_report(out);
	json_open(&json, "classes", '[', JSON_ALWAYS_LINES);
	vector_for_each(table, &catalog->tables) {
		if (selection->table_counts[(*table)->index])
			put_class(&json, catalog, *table);
	}
	json_close(&json);
	json_end_report(&json);
	return NULL;
}
