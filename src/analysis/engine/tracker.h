/*
 * A tracker turns events into the rows of one kind of span. The engine gives it the events that it
 * asks for in merged order, each with its thread, and takes care of all else: chapters, threads of
 * its own, checkpoints, the index, following, narrowing and formats.
 *
 * A chapter may be stepped through many times, on any thread, and mostly with nobody listening. So
 * a tracker must do the same each time, and keep nothing outside its state.
 */
#ifndef CTFFS_ENGINE_TRACKER_H
#define CTFFS_ENGINE_TRACKER_H

#include "engine/span.h"
#include "engine/state.h"
#include "threads/gap_map.h"

struct engine;
struct span_table;

/* What only the whole trace tells, such as the names of addresses. It is found beforehand. */
struct prescan {
	/* @hash is of all in @facts that rows depend on. It can be interrupted. */
	struct error *(*load)(struct engine *engine, void **facts, uint64_t *hash);
	void (*destroy)(void *facts); /* optional */
	/* Optional: each run gets this many zeroed bytes for its lookups. */
	size_t cache_size;
	void (*cache_deinit)(void *cache);
};

#define MOST_PRESCANS 3

struct span_column {
	struct row_column column;
	bool needs_end; /* so it is absent in spans/open/ */
};

struct span_columns {
	VECTOR(struct span_column) list;
};

/* How the timeline shows the rows. */
enum shown {
	SHOWN_ON_THREADS,
	SHOWN_ON_CPUS, /* or on another owner */
	SHOWN_AS_TURNS,
	SHOWN_AS_WAKES,
	SHOWN_AS_ARROWS, /* from the waker to the thread, among the slices of the kind before */
	SHOWN_AS_COUNTERS,
	SHOWN_AS_FILES, /* the name is an argument of the slice that begins with the same event */
	NOT_SHOWN
};

struct tracker {
	const char *name; /* of its table */
	uint32_t version; /* raise it whenever the same events would give other rows or state */
	const struct span_column *columns; /* after the common ones, up to one without a name */
	enum shown shown;

	/*
	 * The BIT() of each action that it takes. A trace must declare one that begins and one that
	 * ends, or else the table is refused with the @events to enable for its tracer.
	 */
	uint64_t begins, ends, others;
	bool hides_pairs; /* spans/ lists no BEGIN..END of those classes beside it */
	const struct vocabulary *vocabulary; /* optional, for actions from EVENT_FIRST_OWN on */
	const char *events[TRACER_COUNT];
	const struct prescan *prescans[MOST_PRESCANS];

	size_t value_size; /* in its state */
	bool has_bytes; /* see state_bytes() */

	void (*step)(struct run *run, const struct chapter_event *event);
	/*
	 * Optional, if it takes some system calls: the thread at hand is seen in one of the others.
	 * It is spared most of those, where the thread's last event of a call has shown as much.
	 */
	void (*notice_call)(struct run *run, const struct chapter_event *event);
	/* Optional: death->thread has died. */
	void (*forget)(struct run *run, const struct chapter_event *death);
	/* At the trace's end, for each value. It reports what is open, and changes nothing. */
	void (*finish)(struct run *run, void *value);

	/* These two may read the row's own value, its events and prescans, but no other state. */
	struct text (*name_row)(const struct span_row *row);
	void (*fill_row)(const struct span_row *row, struct datum *own);

	/* Optional, where tables have settings: in place of @vocabulary, and of @columns. */
	const struct bound_meaning *(*bind)(const struct span_table *table,
					    const struct meanings *meanings, uint32_t class);
	const void *(*add_columns)(const struct span_table *table, struct catalog *catalog,
				   struct arena *arena, struct span_columns *columns);
};

struct class_binding {
	uint32_t class;
	const struct bound_meaning *own;
};

/* One tracker with its settings: a table of spans/. The engine makes it. Thread-safe. */
struct span_table {
	const struct tracker *tracker;
	const char *path; /* below spans/, without an extension */
	const char *title; /* of its tracks in the timeline */
	const void *settings;
	uint64_t settings_hash; /* of whatever of those the path does not say */

	VECTOR(struct class_binding) classes; /* that it takes, in order */
	uint64_t actions; /* of those */
	struct span_columns columns; /* its own */
	const void *layout; /* what add_columns() has returned */
	struct arena arena;
	bool was_opened; /* under the engine's mutex; see batched_rows.h */

	/* Valid after engine_prepare(). */
	atomic_bool is_prepared;
	uint64_t hash; /* of all that its rows depend on besides the schedule */
	struct gap_map gaps; /* those that could have held its events, or switches */
	const void *facts[MOST_PRESCANS];
	struct history *history;
};

/* To be freed. A path is not enough, since a rule may have the name of any other table. */
static inline char *span_table_id(const struct span_table *table)
{
	return xasprintf("%p %s", (const void *)table->tracker, table->path);
}

static inline uint64_t binding_actions(const struct meanings *meanings,
				       const struct class_binding *binding)
{
	return (meanings->classes[binding->class].actions | BIT(binding->own->action)) &
	       ~BIT(EVENT_OTHER);
}

#endif
