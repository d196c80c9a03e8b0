#include "format/catalog.h"

#include "base/interrupt.h"
#include "base/name.h"

static struct table *table_named(struct catalog *catalog, const char *name, struct buffer *scratch)
{
	scratch->length = 0;
	name_escape(scratch, name, strlen(name));
	void **slot = map_slot(&catalog->tables_by_file_name, scratch->data, scratch->length);
	if (!*slot) {
		struct arena *arena = &catalog->workshop.arena;
		struct table *table = ARENA_NEW(arena, struct table, 1);
		table->name = name;
		table->file_name = arena_strndup(arena, scratch->data, scratch->length);
		table->index = (uint32_t)catalog->tables.count;
		vector_push(&catalog->tables, table);
		*slot = table;
	}
	return *slot;
}

struct catalog *catalog_create(const struct trace_class *const *traces, size_t count)
{
	struct catalog *catalog = xcalloc(1, sizeof(*catalog));
	pthread_mutex_init(&catalog->mutex, NULL);
	for (size_t i = 0; i < count; i++)
		catalog->entry_count += traces[i]->events.count;
	struct entry *entry = catalog->entries = xcalloc(catalog->entry_count, sizeof(*entry));
	AUTO_BUFFER scratch = { 0 };
	for (size_t i = 0; i < count; i++) {
		vector_for_each(event, &traces[i]->events) {
			entry->trace = traces[i];
			entry->event = *event;
			entry->table = table_named(catalog, event_class_name(*event), &scratch);
			entry++;
		}
	}
	while (entry != catalog->entries) {
		entry--;
		entry->next = entry->table->first;
		entry->table->first = entry;
	}
	return catalog;
}

void catalog_destroy(struct catalog *catalog)
{
	if (!catalog)
		return;
	free(catalog->entries);
	free(catalog->tables.items);
	map_deinit(&catalog->tables_by_file_name);
	map_deinit(&catalog->packet_templates);
	map_deinit(&catalog->cell_templates);
	map_deinit(&catalog->workshop.labels);
	arena_deinit(&catalog->workshop.arena);
	pthread_mutex_destroy(&catalog->mutex);
	free(catalog);
}

struct table *catalog_find_table(const struct catalog *catalog, const char *file_name)
{
	AUTO_BUFFER plain = { 0 };
	AUTO_BUFFER usual = { 0 };
	for (const char *at = file_name; *at;) {
		int byte = name_escaped_byte(at);
		buffer_putc(&plain, byte < 0 ? *at : (char)byte);
		at += byte < 0 ? 1 : strlen("%XX");
	}
	if (strchr(file_name, '%')) {
		name_escape(&usual, plain.data, plain.length);
		file_name = buffer_string(&usual);
	}
	return map_get(&catalog->tables_by_file_name, file_name);
}

static struct cells *own_cells(struct catalog *catalog, struct entry *entry)
{
	if (!entry->cells.items)
		entry->cells = cells_of(&catalog->workshop.arena, entry->event);
	return &entry->cells;
}

const struct columns *catalog_columns(struct catalog *catalog, struct table *table)
{
	if (table->columns)
		return table->columns;
	SCOPED_LOCK(&catalog->mutex);
	if (!table->columns) {
		AUTO_VECTOR(struct cells *) classes = { 0 };
		for (struct entry *entry = table->first; entry; entry = entry->next)
			vector_push(&classes, own_cells(catalog, entry));
		struct arena *arena = &catalog->workshop.arena;
		struct columns columns = columns_unite(arena, classes.items, classes.count);
		table->columns = arena_memdup(arena, &columns, sizeof(columns));
	}
	return table->columns;
}

const struct cells *catalog_cells(struct catalog *catalog, struct entry *entry)
{
	catalog_columns(catalog, entry->table);
	return &entry->cells;
}

const struct template *catalog_cell_template(struct catalog *catalog, const struct cell *cell)
{
	SCOPED_LOCK(&catalog->mutex);
	uintptr_t key = (uintptr_t)cell;
	void **slot = map_slot(&catalog->cell_templates, &key, sizeof(key));
	if (!*slot) {
		struct template template = compose_cell(&catalog->workshop, cell);
		*slot = arena_memdup(&catalog->workshop.arena, &template, sizeof(template));
	}
	return *slot;
}

/* Classes share it unless it has their columns, so that a printer renders it once a packet. */
static struct template packet_template(struct catalog *catalog, const struct line_source *source,
				       enum layout layout)
{
	uintptr_t key[] = { (uintptr_t)source->event->stream, layout, (uintptr_t)source->columns };
	void **slot = map_slot(&catalog->packet_templates, key, sizeof(key));
	if (!*slot) {
		struct template template = compose_packet(&catalog->workshop, source, layout);
		*slot = arena_memdup(&catalog->workshop.arena, &template, sizeof(template));
	}
	return *(struct template *)*slot;
}

static struct line compose_line(struct catalog *catalog, struct entry *entry,
				const struct columns *columns, enum layout layout)
{
	if (!entry->body.ops)
		entry->body = program_compile_body(&catalog->workshop.arena, entry->event);
	const struct op *plain = program_plain_run(&entry->body);
	struct line_source source = { entry->trace, entry->event, NULL, columns,
				      plain ? &plain->run : NULL };
	if (layout_is_table(layout))
		source.cells = own_cells(catalog, entry);
	return (struct line){ compose_head(&catalog->workshop, &source, layout),
			      packet_template(catalog, &source, layout),
			      compose_body(&catalog->workshop, &source, layout) };
}

const struct line *catalog_compose_line(struct catalog *catalog, struct entry *entry,
					enum layout layout)
{
	const struct columns *columns =
		layout_is_table(layout) ? catalog_columns(catalog, entry->table) : NULL;
	SCOPED_LOCK(&catalog->mutex);
	if (!entry->lines[layout]) {
		struct line line = compose_line(catalog, entry, columns, layout);
		entry->lines[layout] = arena_memdup(&catalog->workshop.arena, &line, sizeof(line));
	}
	return entry->lines[layout];
}

/* Unlike a gauge's fixed lengths, this takes in labels and the names in optionals and variants. */
static uint64_t body_weight(const struct event_class *event)
{
	const struct field_class *scopes[] = { event->stream->common_context,
					       event->specific_context, event->payload };
	uint64_t weight = 0;
	for (size_t i = 0; i < ARRAY_SIZE(scopes); i++)
		weight += scopes[i] ? scopes[i]->weight : 0;
	return weight;
}

const struct gauges *catalog_compile_gauges(struct catalog *catalog, struct entry *entry)
{
	SCOPED_LOCK(&catalog->mutex);
	if (entry->gauges)
		return entry->gauges;
	struct template packets[LAYOUT_COUNT], bodies[LAYOUT_COUNT];
	size_t heads[LAYOUT_COUNT];
	for (enum layout layout = 0; layout < LAYOUT_COUNT; layout++) {
		struct line line = compose_line(catalog, entry, NULL, layout);
		heads[layout] = line.head.length;
		packets[layout] = line.packet;
		bodies[layout] = line.body;
	}
	struct arena *arena = &catalog->workshop.arena;
	struct gauges *gauges = ARENA_NEW(arena, struct gauges, 1);
	*gauges = (struct gauges){ gauge_compile(arena, packets), gauge_compile(arena, bodies) };
	for (enum layout layout = 0; layout < LAYOUT_COUNT; layout++)
		gauges->event.fixed[layout] += heads[layout];
	gauges->volume = MAX(gauges->event.fixed[LAYOUT_JSONL], body_weight(entry->event));
	entry->gauges = gauges;
	return gauges;
}

void catalog_put_header(struct catalog *catalog, struct table *table, enum layout layout,
			struct buffer *out)
{
	static struct column objects[] = { { "packet" }, { "context" }, { "payload" } };
	if (!layout_has_header(layout))
		return;
	struct columns columns = { objects, ARRAY_SIZE(objects) };
	if (layout_is_table(layout))
		columns = *catalog_columns(catalog, table);
	for (size_t i = 0; i < FIXED_COLUMN_COUNT + columns.count; i++) {
		if (i)
			buffer_putc(out, layout_separator(layout));
		escape_string(out, layout_style(layout),
			      i < FIXED_COLUMN_COUNT ? fixed_column_names[i]
						     : columns.items[i - FIXED_COLUMN_COUNT].name);
	}
	buffer_putc(out, '\n');
}
