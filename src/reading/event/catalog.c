#include "event/catalog.h"

#include "base/interrupt.h"
#include "base/name.h"

static struct table *table_named(struct catalog *catalog, const char *name, struct buffer *scratch)
{
	scratch->length = 0;
	name_escape(scratch, name, strlen(name));
	void **slot = map_slot(&catalog->tables_by_file_name, scratch->data, scratch->length);
	if (!*slot) {
		struct arena *arena = &catalog->arena;
		struct table *table = ARENA_NEW(arena, struct table, 1);
		table->name = name;
		table->file_name = arena_strndup(arena, scratch->data, scratch->length);
		table->index = (uint32_t)catalog->tables.count;
		vector_push(&catalog->tables, table);
		*slot = table;
	}
	return *slot;
}

static uint64_t class_weight(const struct event_class *event)
{
	struct scopes scopes = event_class_scopes(event);
	uint64_t weight = strlen(event_class_name(event));
	for (enum scope scope = SCOPE_COMMON_CONTEXT; scope < SCOPE_COUNT; scope++)
		weight += scopes.of[scope] ? scopes.of[scope]->weight : 0;
	return weight;
}

static struct catalog_class *find_original(struct map *originals, struct catalog_class *class)
{
	const struct event_class *event = class->event;
	const void *key[] = { class->table, event->stream->packet_context,
			      event->stream->common_context, event->specific_context,
			      event->payload };
	void **slot = map_slot(originals, key, sizeof(key));
	if (!*slot)
		*slot = class;
	return *slot;
}

struct catalog *catalog_create(const struct trace_class *const *traces, size_t count)
{
	struct catalog *catalog = xcalloc(1, sizeof(*catalog));
	pthread_mutex_init(&catalog->mutex, NULL);
	for (size_t i = 0; i < count; i++)
		catalog->class_count += traces[i]->events.count;
	struct catalog_class *entry = catalog->classes =
		xcalloc(catalog->class_count, sizeof(*entry));
	AUTO_BUFFER scratch = { 0 };
	AUTO_MAP originals = { 0 };
	for (size_t i = 0; i < count; i++) {
		vector_for_each(event, &traces[i]->events) {
			entry->trace = traces[i];
			entry->event = *event;
			entry->table = table_named(catalog, event_class_name(*event), &scratch);
			entry->weight = class_weight(*event);
			entry->original = count > 1 ? find_original(&originals, entry) : entry;
			entry++;
		}
	}
	while (entry != catalog->classes) {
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
	free(catalog->classes);
	free(catalog->tables.items);
	map_deinit(&catalog->tables_by_file_name);
	arena_deinit(&catalog->arena);
	pthread_mutex_destroy(&catalog->mutex);
	free(catalog);
}

struct table *catalog_find_table(const struct catalog *catalog, const char *file_name)
{
	AUTO_BUFFER plain = { 0 };
	AUTO_BUFFER usual = { 0 };
	name_unescape(&plain, file_name, strlen(file_name));
	if (strchr(file_name, '%')) {
		name_escape(&usual, plain.data, plain.length);
		file_name = buffer_string(&usual);
	}
	return map_get(&catalog->tables_by_file_name, file_name);
}

static struct cells *own_cells(struct catalog *catalog, struct catalog_class *class)
{
	class = class->original;
	if (!class->cells.items)
		class->cells = cells_of(&catalog->arena, class->event);
	return &class->cells;
}

const struct columns *catalog_columns(struct catalog *catalog, struct table *table)
{
	if (table->columns)
		return table->columns;
	SCOPED_LOCK(&catalog->mutex);
	if (!table->columns) {
		AUTO_VECTOR(struct cells *) cells = { 0 };
		for (struct catalog_class *class = table->first; class; class = class->next) {
			if (class->original == class)
				vector_push(&cells, own_cells(catalog, class));
		}
		struct arena *arena = &catalog->arena;
		struct columns columns = columns_unite(arena, cells.items, cells.count);
		table->columns = arena_memdup(arena, &columns, sizeof(columns));
	}
	return table->columns;
}

const struct cells *catalog_own_cells(struct catalog *catalog, struct catalog_class *class)
{
	SCOPED_LOCK(&catalog->mutex);
	return own_cells(catalog, class);
}

const struct cells *catalog_cells(struct catalog *catalog, struct catalog_class *class)
{
	catalog_columns(catalog, class->table);
	return &class->original->cells;
}

bool table_log_level(const struct table *table, int64_t *ret)
{
	bool found = false;
	*ret = INT64_MAX;
	for (const struct catalog_class *class = table->first; class; class = class->next) {
		if (class->event->has_log_level) {
			*ret = MIN(*ret, class->event->log_level);
			found = true;
		}
	}
	return found;
}
