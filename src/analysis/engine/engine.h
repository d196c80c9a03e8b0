/*
 * The analyses of one snapshot: its tables, what they were told beforehand, and the memory in which
 * chapters are decoded. driver.h runs them. Thread-safe.
 */
#ifndef CTFFS_ENGINE_ENGINE_H
#define CTFFS_ENGINE_ENGINE_H

#include "engine/tracker.h"
#include "rows/table_reader.h"
#include "threads/attribution.h"

/* What outlasts a snapshot. All of it outlives the engine. */
struct engine_options {
	struct histories *histories;
	struct symbolizer *symbolizer;
	const struct rules *rules; /* or NULL */
	/* Tells the user of something that an answer has to do without. */
	void (*log)(void *arg, const char *message);
	void *log_arg;
	struct borrowed_maps *maps; /* or NULL */
};

struct engine {
	struct engine_options options;
	const struct meanings *meanings;
	/* Valid after engine_load(). */
	const struct schedule *schedule;
	struct host_clocks *clocks; /* not loaded */

	pthread_mutex_t prescan_mutex; /* recursive, since one may need another */
	VECTOR(struct loaded_prescan) prescans;
	_Atomic(struct table_reader *) *readers; /* by table of the catalog, once it is needed */
	_Atomic(const struct template *) *payloads; /* those readers', by class */

	pthread_mutex_t mutex; /* over the rest */
	VECTOR(struct span_table *) tables;
	struct map tables_by_id;
	VECTOR(struct attribution *) idle;
};

/* @meanings must outlive it. Decodes nothing. */
struct engine *engine_create(const struct engine_options *options, const struct meanings *meanings);
void engine_destroy(struct engine *engine);

static inline void engine_destroy_at(struct engine **engine)
{
	engine_destroy(*engine);
}

#define AUTO_ENGINE CLEANUP(engine_destroy_at) struct engine *

/*
 * The table that @description has the first five members of, which lasts as long as the engine.
 * What those point to is static or in @arena, which it takes over. Needs only metadata.
 */
struct span_table *engine_table(struct engine *engine, const struct span_table *description,
				struct arena *arena);

static inline struct span_table *engine_table_of(struct engine *engine,
						 const struct tracker *tracker)
{
	return engine_table(engine, &(struct span_table){ tracker, tracker->name, tracker->name },
			    &(struct arena){ 0 });
}

/* Whether the trace declares events for both ends of its spans. */
static inline bool span_table_is_declared(const struct span_table *table)
{
	return table->actions & table->tracker->begins && table->actions & table->tracker->ends;
}

/* Fails with ENOENT unless it does, naming those to enable for @what. */
struct error *span_table_require(const struct span_table *table, const struct meanings *meanings,
				 const char *what);

/* How many events begin one. @counts are the events by table of the catalog. */
uint64_t span_table_beginnings(const struct span_table *table, const struct meanings *meanings,
			       const uint64_t *counts);

/* Loads @schedule, which must outlive it, as must @clocks. The rest need this first. */
struct error *engine_load(struct engine *engine, struct schedule *schedule,
			  struct host_clocks *clocks);

/* Loads it unless that is done. @hash may be NULL. */
struct error *engine_prescan(struct engine *engine, const struct prescan *prescan,
			     const void **facts, uint64_t *hash);

/* Before its first run. It can be interrupted. */
struct error *engine_prepare(struct engine *engine, struct span_table *table);

/* For engine_reader(). */
const struct table_reader *engine_make_reader(struct engine *engine, struct table *table);

/* For the values of the events of catalog class @class. */
static inline const struct table_reader *engine_reader(struct engine *engine, uint32_t class)
{
	struct table *table = engine->meanings->catalog->classes[class].table;
	const struct table_reader *reader = engine->readers[table->index];
	return likely(reader) ? reader : engine_make_reader(engine, table);
}

/* For payload_put(). Through its reader, it would be five loads away. */
static inline const struct template *engine_payload(struct engine *engine, uint32_t class)
{
	const struct template *payload = engine->payloads[class];
	if (unlikely(!payload))
		engine->payloads[class] = payload =
			table_reader_payload(engine_reader(engine, class), class);
	return payload;
}

/* Memory for one chapter at a time, to be given back. */
struct attribution *engine_take_memory(struct engine *engine);
void engine_give_back(struct engine *engine, struct attribution *memory);

/* Records, in memory as far as `cache=` allows and in the index. Getting overwrites @ret. */
bool engine_get_record(struct engine *engine, enum record_kind kind, uint64_t hash,
		       struct buffer *ret);
void engine_put_record(struct engine *engine, enum record_kind kind, uint64_t hash,
		       const struct buffer *data);

static inline void engine_log(const struct engine *engine, const char *message)
{
	engine->options.log(engine->options.log_arg, message);
}

static inline size_t engine_chapter_count(const struct engine *engine)
{
	return engine->schedule->chapters->list.count;
}

static inline struct index_context *engine_context(const struct engine *engine)
{
	return schedule_index(engine->schedule)->context;
}

#endif
