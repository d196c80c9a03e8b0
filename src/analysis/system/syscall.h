/* A system call from its entry to its exit, for the trackers that follow them. */
#ifndef CTFFS_SYSTEM_SYSCALL_H
#define CTFFS_SYSTEM_SYSCALL_H

#include "engine/run.h"

#define SYSCALL_EVENTS \
	{ \
		[TRACER_LTTNG_KERNEL] = \
			"syscall_entry_* and syscall_exit_* with `lttng enable-event " \
			"-k --syscall -a`, and sched_switch", \
		[TRACER_PERF] = "raw_syscalls:* or syscalls:*" \
	}

/* Which call an entry or an exit is of. */
struct syscall {
	uint32_t class : 31;
	uint32_t may_be_compat : 1; /* so its number may mean either of two calls */
	int32_t number; /* negative if it has none */
};

/* For the event at hand, which has a number. */
bool syscall_may_be_compat(const struct run *run);

static ALWAYS_INLINE struct syscall syscall_at_hand(const struct run *run)
{
	int64_t number = run_integer(run, ARG_NUMBER);
	return (struct syscall){ run->event->class, number != ID_NONE && syscall_may_be_compat(run),
				 number == (int32_t)number ? (int32_t)number : -1 };
}

/* It may be in run->name. */
struct text syscall_name(struct run *run, struct syscall call);

/* Whether the exit at hand can be that of @entry. An exec's may be of any name. */
bool syscall_returns(struct run *run, struct syscall entry);

#endif
