#include "engine/engine.h"

#include <errno.h>

#include "engine/history.h"
#include "indexer/checkpoints.h"
#include "threads/schedule_load.h"

/* Each has some 2 MiB. More workers than this allocate their own anew for each chapter. */
#define MOST_IDLE 4

struct loaded_prescan {
	const struct prescan *prescan;
	void *facts;
	uint64_t hash;
};

struct engine *engine_create(const struct engine_options *options, const struct meanings *meanings)
{
	struct engine *engine = xmalloc(sizeof(*engine));
	*engine = (struct engine){ *options,
				   meanings,
				   .prescan_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
				   .readers = xcalloc(meanings->catalog->tables.count,
						      sizeof(*engine->readers)),
				   xcalloc(meanings->class_count, sizeof(*engine->payloads)),
				   .mutex = PTHREAD_MUTEX_INITIALIZER };
	return engine;
}

static void destroy_table(struct span_table *table)
{
	free(table->classes.items);
	free(table->columns.list.items);
	gap_map_deinit(&table->gaps);
	arena_deinit(&table->arena);
	free(table);
}

static void destroy_memory(struct attribution *memory)
{
	attribution_deinit(memory);
	free(memory);
}

void engine_destroy(struct engine *engine)
{
	if (!engine)
		return;
	vector_for_each(table, &engine->tables)
		destroy_table(*table);
	while (engine->prescans.count--) {
		const struct loaded_prescan *last = &engine->prescans.items[engine->prescans.count];
		if (last->prescan->destroy)
			last->prescan->destroy(last->facts);
	}
	vector_for_each(memory, &engine->idle)
		destroy_memory(*memory);
	for (size_t i = 0; i < engine->meanings->catalog->tables.count; i++)
		table_reader_destroy(engine->readers[i]);
	free((void *)engine->readers);
	free((void *)engine->payloads);
	free(engine->tables.items);
	free(engine->prescans.items);
	free(engine->idle.items);
	map_deinit(&engine->tables_by_id);
	free(engine);
}

/* Tables */

static void bind_classes(struct span_table *table, const struct meanings *meanings)
{
	const struct tracker *tracker = table->tracker;
	const struct catalog *catalog = meanings->catalog;
	for (uint32_t i = 0; i < catalog->class_count; i++) {
		const struct catalog_class *class = &catalog->classes[i];
		struct class_binding binding = { i, &no_meaning };
		/* Without a clock there is no duration. */
		if (!class->event->stream->clock)
			continue;
		if (tracker->bind)
			binding.own = tracker->bind(table, meanings, i);
		else if (tracker->vocabulary)
			binding.own =
				vocabulary_bind(tracker->vocabulary, catalog, class, &table->arena);
		uint64_t actions = binding_actions(meanings, &binding) &
				   (tracker->begins | tracker->ends | tracker->others);
		if (actions)
			vector_push(&table->classes, binding);
		table->actions |= actions;
	}
}

struct span_table *engine_table(struct engine *engine, const struct span_table *description,
				struct arena *arena)
{
	SCOPED_LOCK(&engine->mutex);
	AUTO_FREE char *id = span_table_id(description);
	struct span_table *table = map_get(&engine->tables_by_id, id);
	if (table) {
		arena_deinit(arena);
		return table;
	}
	table = xmemdup(description, sizeof(*table));
	table->arena = *arena;
	*arena = (struct arena){ 0 };
	bind_classes(table, engine->meanings);
	const struct tracker *tracker = table->tracker;
	for (const struct span_column *own = tracker->columns; own && own->column.name; own++)
		vector_push(&table->columns.list, *own);
	if (tracker->add_columns)
		table->layout = tracker->add_columns(table, engine->meanings->catalog,
						     &table->arena, &table->columns);
	vector_push(&engine->tables, table);
	map_put(&engine->tables_by_id, id, table);
	return table;
}

struct error *span_table_require(const struct span_table *table, const struct meanings *meanings,
				 const char *what)
{
	static const char *const names[TRACER_COUNT] = { [TRACER_LTTNG_KERNEL] =
								 "LTTng's kernel tracer",
							 [TRACER_LTTNG_UST] = "LTTng-UST",
							 [TRACER_PERF] = "perf",
							 [TRACER_ZEPHYR] = "Zephyr" };
	if (span_table_is_declared(table))
		return NULL;
	const char *const *events = table->tracker->events;
	uint64_t present = 0, able = 0;
	for (size_t i = 0; i < meanings->trace_count; i++)
		present |= BIT(meanings->traces[i].origin.tracer);
	for (enum tracer i = 0; i < TRACER_COUNT; i++)
		able |= events[i] ? BIT(i) : 0;
	struct error *err = error_create(ENOENT, "the trace has no events for %s", what);
	for (enum tracer i = 0; i < TRACER_COUNT; i++) {
		if (present & able & BIT(i) || (!(present & able) && able & BIT(i) && !names[i]))
			error_append(err, "; enable %s", events[i]);
		else if (!(present & able) && able & BIT(i))
			error_append(err, "; with %s, enable %s", names[i], events[i]);
	}
	if (present & BIT(TRACER_OTHER) && table->tracker->ends & (SWITCHES | BIT(EVENT_IRQ_EXIT)))
		error_append(err, "; for events of your own, see ctffs-rules(5)");
	return err;
}

uint64_t span_table_beginnings(const struct span_table *table, const struct meanings *meanings,
			       const uint64_t *counts)
{
	AUTO(id_map) counted = { 0 };
	uint64_t sum = 0;
	vector_for_each(binding, &table->classes) {
		if (!(binding_actions(meanings, binding) & table->tracker->begins))
			continue;
		uint32_t index = meanings->catalog->classes[binding->class].table->index;
		struct id_entry *entry = id_map_entry(&counted, (struct id_key){ 0, index });
		sum += entry->value ? 0 : counts[index];
		id_map_set(&counted, entry, true);
	}
	return sum;
}

struct error *engine_load(struct engine *engine, struct schedule *schedule,
			  struct host_clocks *clocks)
{
	TRY(schedule_load(schedule));
	SCOPED_LOCK(&engine->mutex);
	if (!engine->schedule) {
		engine->schedule = schedule;
		engine->clocks = clocks;
	}
	return NULL;
}

struct error *engine_prescan(struct engine *engine, const struct prescan *prescan,
			     const void **facts, uint64_t *hash)
{
	SCOPED_LONG_LOCK(&engine->prescan_mutex);
	struct loaded_prescan found = { 0 };
	vector_for_each(loaded, &engine->prescans) {
		if (loaded->prescan == prescan)
			found = *loaded;
	}
	if (!found.prescan) {
		TRY(prescan->load(engine, &found.facts, &found.hash));
		found.prescan = prescan;
		vector_push(&engine->prescans, found);
	}
	*facts = found.facts;
	if (hash)
		*hash = found.hash;
	return NULL;
}

struct error *engine_prepare(struct engine *engine, struct span_table *table)
{
	if (table->is_prepared)
		return NULL;
	const struct tracker *tracker = table->tracker;
	const void *facts[MOST_PRESCANS] = { 0 };
	uint64_t hashes[MOST_PRESCANS + 2] = { hash_u64(engine->meanings->syscall_names_hash,
							tracker->version),
					       table->settings_hash };
	for (size_t i = 0; i < MOST_PRESCANS && tracker->prescans[i]; i++)
		TRY(engine_prescan(engine, tracker->prescans[i], &facts[i], &hashes[i + 2]));
	SCOPED_LOCK(&engine->mutex);
	if (table->is_prepared)
		return NULL;
	memcpy(table->facts, facts, sizeof(facts));
	table->hash = hash_bytes(hash_string(record_hash(RECORD_CHECKPOINT, 0), table->path),
				 hashes, sizeof(hashes));
	AUTO_POINTER(bool) classes = meanings_classes(engine->meanings, SWITCHES);
	vector_for_each(binding, &table->classes)
		classes[binding->class] = true;
	gap_map_init(&table->gaps, &engine->schedule->gaps,
		     schedule_index(engine->schedule)->trace_set, classes);
	table->history = histories_obtain(engine->options.histories, table);
	table->is_prepared = true;
	return NULL;
}

const struct table_reader *engine_make_reader(struct engine *engine, struct table *table)
{
	struct table_reader *none = NULL,
			    *made = table_reader_create(engine->meanings->catalog, table);
	if (!atomic_compare_exchange_strong(&engine->readers[table->index], &none, made))
		table_reader_destroy(made);
	return engine->readers[table->index];
}

/* Memory */

struct attribution *engine_take_memory(struct engine *engine)
{
	SCOPED_LOCK(&engine->mutex);
	if (engine->idle.count)
		return engine->idle.items[--engine->idle.count];
	struct attribution *memory = xmalloc(sizeof(*memory));
	attribution_init(memory, engine->schedule);
	return memory;
}

void engine_give_back(struct engine *engine, struct attribution *memory)
{
	chapter_events_clear(&memory->events);
	SCOPED_LOCK(&engine->mutex);
	if (engine->idle.count < MOST_IDLE)
		vector_push(&engine->idle, memory);
	else
		destroy_memory(memory);
}

/* Records */

bool engine_get_record(struct engine *engine, enum record_kind kind, uint64_t hash,
		       struct buffer *ret)
{
	return checkpoint_get(engine_context(engine), record_hash(kind, hash), ret) ||
	       trace_index_get_written_record(schedule_index(engine->schedule), kind, hash, ret);
}

void engine_put_record(struct engine *engine, enum record_kind kind, uint64_t hash,
		       const struct buffer *data)
{
	checkpoint_put(engine_context(engine), record_hash(kind, hash), data);
	trace_index_put_record(schedule_index(engine->schedule), kind, hash, data);
}
