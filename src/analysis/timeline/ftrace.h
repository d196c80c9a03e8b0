/*
 * Switches, wakes and forks as Linux's ftrace events, from which Perfetto makes its CPU tracks and
 * thread states. One part has its own.
 */
#ifndef CTFFS_TIMELINE_FTRACE_H
#define CTFFS_TIMELINE_FTRACE_H

#include "engine/scope.h"
#include "threads/attribution.h"
#include "timeline/shown_threads.h"

struct ftrace {
	struct shown_threads *threads;
	const struct row_scope *scope;
	struct ftrace_cpu *cpus; /* like schedule->cpus */
	size_t next_turn; /* of the chapter */
};

/* It writes where @threads does. */
void ftrace_init(struct ftrace *ftrace, struct shown_threads *threads,
		 const struct row_scope *scope);
void ftrace_deinit(struct ftrace *ftrace);

/* For ftrace_put_turns(). */
bool ftrace_put_turn(struct ftrace *ftrace, const struct attribution *chapter);

/* Those that have ended by the event at @position. Returns whether that is shown as a switch. */
static ALWAYS_INLINE bool ftrace_put_turns(struct ftrace *ftrace, const struct attribution *chapter,
					   size_t position)
{
	bool is_shown = false;
	while (ftrace->next_turn < chapter->turns.count &&
	       chapter->turns.items[ftrace->next_turn].position <= position)
		is_shown = ftrace_put_turn(ftrace, chapter);
	return is_shown;
}

/* @event is in the window. */
void ftrace_put_fork(struct ftrace *ftrace, const struct chapter_event *event);

/* The beginning of a wakeup, or the window's if that is later. False if it cannot be shown. */
bool ftrace_put_wake(struct ftrace *ftrace, const struct span *span);

/* Whether the CPU that @span began on has a CPU track. */
bool ftrace_shows_cpu(const struct ftrace *ftrace, const struct span *span);

/* Writes the events that it still holds. */
void ftrace_flush(struct ftrace *ftrace);

#endif
