/* A system call from its entry to its exit, for the trackers that follow them. */
#ifndef CTFFS_SYSTEM_SYSCALL_H
#define CTFFS_SYSTEM_SYSCALL_H

#include "system/compat_programs.h"

#define SYSCALL_EVENTS \
	{ \
		[TRACER_LTTNG_KERNEL] = \
			"syscall_entry_* and syscall_exit_* with `lttng enable-event " \
			"-k --syscall -a`, and sched_switch", \
		[TRACER_PERF] = "raw_syscalls:* or syscalls:*" \
	}

/* Which call an entry or an exit is of. */
struct syscall {
	uint32_t class : 30;
	uint32_t width : 2; /* what its registers show, if its number may mean two calls */
	int32_t number; /* negative if it has none */
};

/* For the event at hand, which has a number. */
unsigned int syscall_width(const struct run *run);

static ALWAYS_INLINE struct syscall syscall_at_hand(const struct run *run)
{
	int64_t number = run_integer(run, ARG_NUMBER);
	return (struct syscall){ run->event->class,
				 number == ID_NONE ? SHOWS_64_BITS : syscall_width(run),
				 number == (int32_t)number ? (int32_t)number : -1 };
}

/* Of a call that @thread made at @key. It may be in run->name. Needs compat_programs_prescan. */
struct text syscall_name(struct run *run, struct syscall call, uint32_t thread, int64_t key);

/* Whether the entry or exit at hand may be of the call @name, which has its own class too. */
bool syscall_may_repeat(const struct run *run, const char *name);

/* Gives up a call whose thread has gone on to another. Nothing tells when it returned. */
static inline void syscall_abandon(struct run *run, const struct span *span)
{
	run_abandon(run, span, true);
}

/* For syscall_returns(). */
bool syscall_returns_out_of_turn(struct run *run, struct syscall entry);

/* Whether the exit at hand can end @entry, its thread's last. An exec's may have any name. */
static ALWAYS_INLINE bool syscall_returns(struct run *run, struct syscall entry)
{
	return likely(run->event->flags & EVENT_IS_IN_TURN) ||
	       syscall_returns_out_of_turn(run, entry);
}

#endif
