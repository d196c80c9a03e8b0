/* Gives the events of a chapter in merged order, each with its CPU and thread. One thread's. */
#ifndef CTFFS_THREADS_THREAD_CURSOR_H
#define CTFFS_THREADS_THREAD_CURSOR_H

#include "threads/schedule.h"

/* The time that one thread has on a CPU. */
struct turn {
	const struct cpu *cpu;
	int64_t tid; /* ID_NONE if no thread is known to run */
	int64_t since; /* a key, perhaps of an earlier chapter */
	struct merge_pos end;
};

struct thread_cursor {
	/* Optional: takes each turn as it ends, also those of idle and unknown threads. */
	void (*end_turn)(void *arg, const struct turn *turn);
	void *arg;

	/* After thread_cursor_next(). */
	struct event *event;
	const struct class_meaning *meaning;
	const struct trace_meaning *trace;
	int64_t key;
	int64_t cpu; /* or ID_NONE */
	struct thread_id thread;
	bool is_inferred; /* the event does not name its thread */

	struct event_cursor events;
	const struct schedule *schedule;
	size_t chapter;
	struct cpu_state *cpus; /* like schedule->cpus */
	uint32_t cpu_index; /* the event's, plus one; or 0 */
};

/* Of a loaded schedule. It gives the switches, and the classes that are @wanted: NULL for all. */
void thread_cursor_init(struct thread_cursor *cursor, const struct schedule *schedule,
			const bool *wanted);
void thread_cursor_deinit(struct thread_cursor *cursor);

void thread_cursor_start(struct thread_cursor *cursor, size_t chapter);

/* Ends every CPU's turn with the chapter, and returns the error that ended it early, if any. */
struct error *thread_cursor_finish(struct thread_cursor *cursor);

/* For thread_cursor_next(). */
void thread_cursor_make_implied(struct thread_cursor *cursor, size_t cpu, int64_t key);
void thread_cursor_switch(struct thread_cursor *cursor);

/* Of the event's CPU, with the switches made that are implied by now; or NULL. */
static ALWAYS_INLINE const struct cpu_state *thread_cursor_find_cpu(struct thread_cursor *cursor)
{
	cursor->cpu_index = schedule_find_cpu(cursor->schedule, cursor->trace->host, cursor->cpu);
	if (!cursor->cpu_index)
		return NULL;
	const struct cpu *cpu = &cursor->schedule->cpus.items[cursor->cpu_index - 1];
	const struct cpu_state *state = &cursor->cpus[cursor->cpu_index - 1];
	if (unlikely(state->implied_count < cpu->implied.count))
		thread_cursor_make_implied(cursor, cursor->cpu_index - 1, cursor->key);
	return state;
}

/* Moves to the next event. After false, see thread_cursor_finish(). */
static ALWAYS_INLINE bool thread_cursor_next(struct thread_cursor *cursor)
{
	if (!event_cursor_next(&cursor->events))
		return false;
	const struct meanings *meanings = cursor->schedule->meanings;
	struct event *event = cursor->event = event_cursor_event(&cursor->events);
	const struct class_meaning *meaning = cursor->meaning = &meanings->classes[event->class];
	cursor->trace = &meanings->traces[meaning->trace];
	cursor->key = event_cursor_resume_point(&cursor->events)->key;
	cursor->cpu = event_cpu(event, meaning);
	const struct cpu_state *state = thread_cursor_find_cpu(cursor);
	cursor->thread = (struct thread_id){ event_tid(event, meaning), meaning->trace };
	cursor->is_inferred = cursor->thread.tid == ID_NONE;
	if (cursor->is_inferred && state && state->tid != ID_NONE)
		cursor->thread = (struct thread_id){ state->tid, cursor->trace->host };
	else if (cursor->is_inferred)
		cursor->thread = process_of(event, meaning, cursor->trace);
	if (action_is_switch(meaning->action))
		thread_cursor_switch(cursor);
	return true;
}

static ALWAYS_INLINE int64_t thread_cursor_argument(const struct thread_cursor *cursor,
						    enum argument which)
{
	return event_integer(cursor->event, cursor->meaning->arguments[which]);
}

/* Whether the event may be another thread's, for all that the trace shows. */
bool thread_cursor_is_unsure(const struct thread_cursor *cursor);

/* Whether switches show that the event's thread has been on its CPU since @key. */
static inline bool thread_cursor_has_run_since(const struct thread_cursor *cursor, int64_t key)
{
	const struct cpu_state *state =
		cursor->cpu_index ? &cursor->cpus[cursor->cpu_index - 1] : NULL;
	return state && state->tid == cursor->thread.tid && state->since <= key;
}

#endif
