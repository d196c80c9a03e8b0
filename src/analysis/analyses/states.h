/*
 * spans/states, for the analyses that build on its rows. Those of one thread tile its life. All
 * that they need is in the span, so a stored row tells as much as a fresh one.
 */
#ifndef CTFFS_ANALYSES_STATES_H
#define CTFFS_ANALYSES_STATES_H

#include "system/syscall.h"
#include "system/wake_cause.h"

enum thread_state {
	STATE_UNSEEN, /* no row has it: only a system call is known of the thread */
	STATE_RUNNING,
	STATE_PREEMPTED, /* this and the next are runnable */
	STATE_WOKEN,
	STATE_BLOCKED,
};

/* Where span.flags has the state, and the reason of a block. */
enum { STATE_SHIFT = 16, REASON_SHIFT = 24 };

/* That of a block can change until it ends, since the thread may turn out not to have slept. */
static inline enum thread_state state_of_span(const struct span *span)
{
	return span->flags >> STATE_SHIFT & UINT8_MAX;
}

static inline bool span_is_runnable(const struct span *span)
{
	return state_of_span(span) == STATE_PREEMPTED || state_of_span(span) == STATE_WOKEN;
}

/* Of a block that has ended. For REASON_THREAD, span->waker is that thread; else THREAD_NONE. */
static inline enum wake_reason reason_of_span(const struct span *span)
{
	return span->flags >> REASON_SHIFT;
}

/* The tracker's value for a thread. */
struct state_span {
	struct span span;
	struct syscall call;
	int64_t call_key; /* of its entry */
	/* Of a sched_waking that found the thread running, until its sched_wakeup. */
	struct wake_cause early_cause;
	uint8_t is_in_call, has_early_cause;
	uint8_t was_woken_early; /* in its last turn */
	uint8_t unused[5];
};

#define STATES_VERSION 6

extern const struct tracker states_tracker;

/*
 * A tracker whose values begin with a state_span has the same rows if it takes these actions and
 * recorded_prescan, and calls the functions of states_tracker.
 */
#define STATE_BEGINNINGS (BIT(EVENT_SWITCH) | BIT(EVENT_SWITCH_IN))
#define STATE_ACTIONS \
	(WAKES | HANDLER_ACTIONS | BIT(EVENT_FORK) | BIT(EVENT_SYSCALL_ENTRY) | \
	 BIT(EVENT_SYSCALL_EXIT))

/* The value of a real thread. */
struct state_span *state_span_obtain(struct run *run, uint32_t thread);

/* Where a row ends. One that is still open is known only as far as its own trace goes. */
int64_t state_row_until(const struct schedule *schedule, const struct span_row *row);

/* The call that the thread of a fresh row is in, by syscall_name(); empty while it runs. */
struct text state_row_syscall(const struct span_row *row);

#endif
