#include "rows/table_rows.h"

#include <inttypes.h>

#include "rows/table_rows_private.h"

static uint64_t part_key(const struct row_source *source, size_t part)
{
	const struct table_rows *rows = table_rows_of(source);
	return hash_string(rows->chapters->list.items[part].key, rows->table->name);
}

static void destroy(struct row_source *source)
{
	struct table_rows *rows = table_rows_of(source);
	table_reader_destroy(rows->reader);
	selection_put(rows->selection);
	vector_for_each(next, &rows->next_tables)
		row_source_destroy(*next);
	free(rows->next_tables.items);
	free(rows->shared_parts.items);
	pthread_mutex_destroy(&rows->mutex);
	arena_deinit(&rows->arena);
	free(rows);
}

static bool has_clocks(const struct table *table)
{
	for (const struct catalog_class *class = table->first; class; class = class->next) {
		if (!class->event->stream->clock)
			return false;
	}
	return true;
}

static void add_columns(struct table_rows *rows)
{
	const struct selection *selection = rows->selection;
	const char **streams = ARENA_NEW(&rows->arena, const char *, selection->stream_count);
	for (size_t i = 0; i < selection->stream_count; i++)
		streams[i] = selection->streams[i].stream->name;
	const struct columns *names =
		catalog_columns(selection->trace_index->trace_set->catalog, rows->table);
	size_t own = names->count;
	rows->packet_columns =
		PARTITION_POINT(i, 0, own, names->items[i].section == SECTION_PACKET);
	struct row_column *columns =
		ARENA_NEW(&rows->arena, struct row_column, FIXED_COLUMN_COUNT + own);
	columns[COLUMN_TIME] = columns[COLUMN_RELATIVE] = (struct row_column){
		.type = ROW_INT64, .required = has_clocks(rows->table), .has_bounds = true
	};
	columns[COLUMN_STREAM] = (struct row_column){ .type = ROW_TEXT,
						      .required = true,
						      .names = streams,
						      .name_count = selection->stream_count };
	columns[COLUMN_EVENT] = (struct row_column){
		.type = ROW_TEXT, .required = true, .names = &rows->table->name, .name_count = 1
	};
	for (size_t i = 0; i < FIXED_COLUMN_COUNT; i++)
		columns[i].name = fixed_column_names[i];
	memcpy(columns + FIXED_COLUMN_COUNT, table_reader_columns(rows->reader),
	       own * sizeof(*columns));
	rows->source.columns = columns;
	rows->source.column_count = FIXED_COLUMN_COUNT + own;
}

static void add_properties(struct table_rows *rows)
{
	struct row_property *properties = ARENA_NEW(&rows->arena, struct row_property, 3);
	rows->source.properties = properties;
	*properties++ = (struct row_property){ "ctffs.event", rows->table->name };
	int64_t level;
	if (table_log_level(rows->table, &level)) {
		*properties++ =
			(struct row_property){ "ctffs.log_level",
					       arena_printf(&rows->arena, "%" PRId64, level) };
		if (log_level_name(level))
			*properties++ = (struct row_property){ "ctffs.log_level_name",
							       log_level_name(level) };
	}
	rows->source.property_count = (size_t)(properties - rows->source.properties);
}

struct row_source *table_rows_of_chapters(struct selection *selection,
					  const struct chapters *chapters, struct table *table)
{
	static const struct row_source_ops ops = { .produce = table_rows_produce,
						   .part_key = part_key,
						   .destroy = destroy };
	struct table_rows *rows = xmalloc(sizeof(*rows));
	*rows = (struct table_rows){
		.source = { .ops = &ops,
			    .trace_index = selection->trace_index,
			    .part_count = selection->table_counts[table->index]
						  ? chapters->list.count
						  : 0 },
		.selection = selection_get(selection),
		.chapters = chapters,
		.table = table,
		.reader = table_reader_create(selection->trace_index->trace_set->catalog, table),
	};
	pthread_mutex_init(&rows->mutex, NULL);
	add_columns(rows);
	add_properties(rows);
	return &rows->source;
}

struct error *table_rows_create(struct selection *selection, struct table *table,
				struct row_source **ret)
{
	const struct chapters *chapters;
	TRY(selection_chapters(selection, &chapters));
	*ret = table_rows_of_chapters(selection, chapters, table);
	return NULL;
}
