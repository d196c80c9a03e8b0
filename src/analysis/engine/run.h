/* One tracker's pass over one chapter, and all that the engine does for it. Not thread-safe. */
#ifndef CTFFS_ENGINE_RUN_H
#define CTFFS_ENGINE_RUN_H

#include "engine/event_finder.h"
#include "engine/scope.h"
#include "engine/tracker.h"
#include "threads/attribution.h"

/* Where rows go. Consumers embed one. */
struct span_sink {
	const struct row_scope *scope;
	bool takes_overlaps; /* and not only what ends in the window */
	bool takes_halves; /* every outcome */
	/* It costs little beside stepping, so it may as well listen while checkpoints are made. */
	bool is_light;
	bool is_stopped; /* it wants no more */
	void (*take)(struct span_sink *sink, const struct span_row *row);
	/* The rest are optional. The row of a beginning has no end yet, and is not narrowed. */
	void (*begin)(struct span_sink *sink, const struct span_row *row);
	/* Each event that is decoded, after all trackers have had it. Not for a light one. */
	void (*event)(struct span_sink *sink, const struct attribution *chapter, size_t position);
	void (*end_chapter)(struct span_sink *sink, const struct attribution *chapter);
};

struct run {
	const struct span_table *table;
	const struct meanings *meanings;
	const struct thread_table *threads;
	struct state *state;

	/* Of the event at hand. At the trace's end there is none, and the key is the last. */
	const struct chapter_event *event;
	int64_t key;
	const struct bound_meaning *meaning, *own; /* in the tracers' vocabulary, and in its own */
	uint32_t trace;

	/* For name_row() and fill_row() to build text in. */
	struct buffer name, scratch, other_scratch;

	/* The rest is the engine's. */
	struct engine *engine;
	size_t table_index;
	struct span_sink *sink; /* NULL while nobody listens */
	const struct attribution *chapter;
	struct event_finder *finder;
	int64_t opened; /* less those that were closed */
	void *caches[MOST_PRESCANS];
};

/* Arguments of the event at hand */

static ALWAYS_INLINE int64_t run_integer(const struct run *run, enum argument which)
{
	return field_integer(run->event, run->meaning->fields[which]);
}

static ALWAYS_INLINE int64_t run_own_integer(const struct run *run, unsigned int which)
{
	return field_integer(run->event, run->own->fields[which]);
}

static inline struct text run_own_text(const struct run *run, unsigned int which)
{
	return field_text(run->event, run->own->fields[which]);
}

/* Keys. Each takes any @scope, which tells a tracker's kinds of value apart. */

static inline struct state_key key_of_cpu(const struct run *run, uint32_t scope)
{
	return (struct state_key){ scope, 0, (uint64_t)run->trace << 32 | run->event->cpu };
}

/* Two sessions that record one thread each have their own spans of it; see trace_meaning. */
static inline struct state_key key_of_thread(uint32_t scope, uint32_t thread, uint32_t session)
{
	return (struct state_key){ scope, 0, (uint64_t)session << 32 | thread };
}

/* Of the thread at hand. Each CPU has an idle thread, and each stream stands for an unknown one. */
static ALWAYS_INLINE struct state_key key_of_emitter(const struct run *run, uint32_t scope)
{
	const struct chapter_event *event = run->event;
	if (likely(event->flags & EVENT_THREAD_IS_REAL))
		return key_of_thread(scope, event->thread,
				     run->meanings->traces[run->trace].session);
	uint64_t place = thread_is_known(run->threads, event->thread)
				 ? BIT(30) + event->cpu % BIT(30)
				 : event->packet->stream;
	return (struct state_key){ scope, 0, BIT(63) | place << 32 | event->thread };
}

/* Reporting spans */

/* Makes @span one that begins at the event at hand, in its thread. Its depth stays. */
static ALWAYS_INLINE void span_start(const struct run *run, struct span *span)
{
	const struct chapter_event *event = run->event;
	event_place_set(&span->begin, &run->chapter->events, event);
	span->lag = (int64_t)((uint64_t)event->time - (uint64_t)event->key);
	span->nested_ns = 0;
	span->thread = event->thread;
	span->cpu = event->cpu;
	span->lane = span->owner = span->flags = 0;
}

/* Passes what an outer span inherits from an @inner one that has ended within it. */
static ALWAYS_INLINE void span_enclose(struct span *outer, const struct span *inner, int64_t ns)
{
	outer->nested_ns = saturating_add(outer->nested_ns, ns);
	outer->flags |= inner->flags & SPAN_IS_DOUBTFUL;
}

/* For the functions below. */
void run_report(struct run *run, const struct span *span, enum outcome outcome, bool is_doubtful);
void run_announce(struct run *run, const struct span *span);

/* Once the value of @span is filled in. Each span is then closed by one of the next two. */
static ALWAYS_INLINE void run_begin(struct run *run, const struct span *span)
{
	run->opened++;
	if (run->sink && run->sink->begin)
		run_announce(run, span);
}

/* The event at hand ends it. */
static ALWAYS_INLINE void run_end(struct run *run, const struct span *span, bool is_doubtful)
{
	run->opened--;
	if (run->sink)
		run_report(run, span, SPAN_ENDED, is_doubtful);
}

/* It will never end; or in finish(), it has not. */
static inline void run_abandon(struct run *run, const struct span *span, bool is_doubtful)
{
	run->opened--;
	if (run->sink && run->sink->takes_halves)
		run_report(run, span, run->event ? SPAN_ABANDONED : SPAN_STILL_OPEN, is_doubtful);
}

/* The event at hand ends nothing. @span is a value made of it, for its name. */
static inline void run_stray_end(struct run *run, const struct span *span)
{
	if (run->sink && run->sink->takes_halves)
		run_report(run, span, SPAN_NEVER_BEGAN, false);
}

/* Of @span, if it ends now. */
static inline int64_t run_duration(const struct run *run, const struct span *span)
{
	wide_int duration = (wide_int)(run->event ? run->event->time : run->key) - span_time(span);
	return (int64_t)MIN(MAX(duration, -INT64_MAX), INT64_MAX);
}

/* Stacks of spans. The top is the value of the stack's key, whose index is 0. No bytes go along. */

/* Returns the new top, in which only the depth is set. */
void *run_push(struct run *run, struct state_key key);

/* Returns the new top, which is where @top was, or NULL. */
void *run_pop(struct run *run, void *top);

/* The one below @value, or NULL. */
void *run_below(struct run *run, const void *value);

/* Abandons the stacks that @thread has in @scope, in all sessions. */
void run_abandon_stacks(struct run *run, uint32_t scope, uint32_t thread);

/* As a tracker's forget() and finish(), if all its values are in threads' stacks of scope 0. */
void forget_thread_stacks(struct run *run, const struct chapter_event *death);
void finish_thread_span(struct run *run, void *value);

/* Doubt: whether events that matter to a span may be missing, from the key @from to now. */

static ALWAYS_INLINE bool doubt_anywhere(const struct run *run, int64_t from)
{
	return unlikely(run->table->gaps.first <= run->key) &&
	       gap_anywhere(&run->table->gaps, from, run->key);
}

static ALWAYS_INLINE bool doubt_in_trace(const struct run *run, uint32_t trace, int64_t from)
{
	return doubt_anywhere(run, from) && gap_in_trace(&run->table->gaps, trace, from, run->key);
}

static inline uint32_t span_trace(const struct run *run, const struct span *span)
{
	return run->meanings->classes[span->begin.class].trace;
}

/* For a span whose events are all of one CPU. */
static ALWAYS_INLINE bool doubt_on_cpu(const struct run *run, const struct span *span)
{
	return doubt_anywhere(run, span->begin.key) &&
	       gap_on_cpu(&run->table->gaps, span_trace(run, span), cpu_number(span->cpu),
			  span->begin.key, run->key);
}

/* For doubt_in_thread(). */
bool doubt_of_gaps_in_thread(const struct run *run, const struct span *span);

/* Whether the event at hand may be another thread's than it is taken for, or any thread's. */
static ALWAYS_INLINE bool doubt_of_emitter(const struct run *run)
{
	const struct chapter_event *event = run->event;
	return event->flags & EVENT_THREAD_IS_UNSURE ||
	       (unlikely(!(event->flags & (EVENT_THREAD_IS_REAL | EVENT_IS_DEATH))) &&
		run->meanings->traces[run->trace].has_threads &&
		!thread_is_known(run->threads, event->thread));
}

/* At each event of a span that is matched by its thread. */
static ALWAYS_INLINE void span_doubt_emitter(const struct run *run, struct span *span)
{
	span->flags |= doubt_of_emitter(run) ? SPAN_IS_DOUBTFUL : 0;
}

/* For a span whose events are all of one thread. */
static ALWAYS_INLINE bool doubt_in_thread(const struct run *run, const struct span *span)
{
	return doubt_anywhere(run, span->begin.key) && doubt_of_gaps_in_thread(run, span);
}

/*
 * In a thread's stack, gives up the @above spans from @top down, and ends the next at the event at
 * hand. What lies below inherits their time and any doubt.
 */
static ALWAYS_INLINE void run_unwind(struct run *run, struct span *top, size_t above)
{
	for (size_t left = above + 1; left--;) {
		if (left) {
			finish_thread_span(run, top);
		} else {
			span_doubt_emitter(run, top);
			run_end(run, top, doubt_in_thread(run, top));
		}
		struct span inner = *top;
		if ((top = run_pop(run, top)))
			span_enclose(top, &inner,
				     left ? inner.nested_ns : run_duration(run, &inner));
	}
}

/* For name_row() and fill_row() */

/* The two events of a row; NULL if it has no such event, or after an error. */
struct event *row_first_event(const struct span_row *row);
struct event *row_last_event(const struct span_row *row);

/* The tracers' meaning of the first. */
static inline const struct bound_meaning *row_meaning(const struct span_row *row)
{
	return row->run->meanings->classes[row->span->begin.class].bound;
}

/* Absent unless an event ends the row, and has that argument. */
static inline struct datum row_end_integer(const struct span_row *row, enum argument which)
{
	return row->end ? datum_id(run_integer(row->run, which)) : DATUM_NONE;
}

/* For the values of the events of catalog class @class. */
const struct table_reader *run_reader(const struct run *run, uint32_t class);

/* As the row ends. */
static inline struct text row_thread_name(const struct span_row *row)
{
	const struct thread_table *threads = row->run->threads;
	return identity_name(threads, thread_identity(threads, row->span->thread, row->end_key));
}

/* Absent unless it is known. */
static inline struct datum datum_tid(const struct thread_table *threads, uint32_t thread,
				     int64_t key)
{
	return thread_is_known(threads, thread)
		       ? datum_signed(thread_identity(threads, thread, key)->tid)
		       : DATUM_NONE;
}

/* Replaces the contents of run->name. */
struct text run_printf(struct run *run, const char *format, ...) PRINTF(2, 3);

/* "WORD_NUMBER", or without a number just @word. Likewise. */
struct text run_numbered(struct run *run, const char *word, int64_t number);

/* The facts of one of the tracker's prescans, and the run's own cache for them. */
const void *run_facts(struct run *run, const struct prescan *prescan, void **cache);

/* For the engine. */
void run_deinit(struct run *run);

#endif
