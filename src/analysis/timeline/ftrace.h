/*
 * Switches, wakes and forks as Linux's ftrace events, from which Perfetto makes its CPU tracks and
 * thread states. One part's.
 */
#ifndef CTFFS_TIMELINE_FTRACE_H
#define CTFFS_TIMELINE_FTRACE_H

#include "spans/open_spans.h"
#include "threads/thread_cursor.h"
#include "timeline/shown_threads.h"

struct ftrace {
	struct shown_threads *threads;
	const struct thread_cursor *cursor;
	int64_t from, until; /* keys, both included */
	struct ftrace_cpu *cpus; /* like schedule->cpus */
};

/* It takes over the end_turn of @cursor, and writes where @threads does. */
void ftrace_init(struct ftrace *ftrace, struct shown_threads *threads, struct thread_cursor *cursor,
		 int64_t from, int64_t until);
void ftrace_deinit(struct ftrace *ftrace);

/* Each is for the event at hand, which is in the window. False if it cannot be shown this way. */
bool ftrace_put_switch(struct ftrace *ftrace);
void ftrace_put_fork(struct ftrace *ftrace);

/* The beginning of a span of wakeups, or the window's if that is later. */
bool ftrace_put_wake(struct ftrace *ftrace, const struct open_span *span, int64_t cpu);

/* Whether a CPU of @trace has a CPU track. */
bool ftrace_shows_cpu(const struct ftrace *ftrace, uint32_t trace, int64_t cpu);

/* Writes the events that it still holds. */
void ftrace_flush(struct ftrace *ftrace);

#endif
