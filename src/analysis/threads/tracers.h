/* What the events of known tracers mean, by their names. This is all that we know of any tracer. */
#ifndef CTFFS_THREADS_TRACERS_H
#define CTFFS_THREADS_TRACERS_H

#include "base/util.h"

enum event_action {
	EVENT_OTHER,
	/* From ARG_TID to ARG_NEXT_TID. Zephyr gives each half an event of its own. */
	EVENT_SWITCH,
	EVENT_SWITCH_OUT,
	EVENT_SWITCH_IN,
	EVENT_WAKE,
	EVENT_FORK, /* ARG_TID makes ARG_NEXT_TID */
	EVENT_EXEC,
	EVENT_THREAD_INFO,
	EVENT_THREAD_GONE,
	EVENT_SYSCALL_ENTRY,
	EVENT_SYSCALL_EXIT,
	EVENT_IRQ_ENTRY,
	EVENT_IRQ_EXIT,
	EVENT_SOFTIRQ_ENTRY,
	EVENT_SOFTIRQ_EXIT,
	EVENT_CALL_ENTRY,
	EVENT_CALL_EXIT,
	EVENT_ACTION_COUNT,
};

/* The payload fields that an action reads. ARG_NAME and ARG_NEXT_NAME are strings. */
enum argument {
	ARG_TID,
	ARG_PID,
	ARG_NAME, /* of a thread or an interrupt handler; EVENT_EXEC: a path */
	ARG_NEXT_TID,
	ARG_NEXT_PID,
	ARG_NEXT_NAME,
	/* A switch's state; a wake's CPU; a system call's, interrupt's or function's number. */
	ARG_NUMBER,
	ARG_RESULT,
	ARG_NEXT_PRIORITY, /* as Linux has it */
	ARG_NEXT_TOP_PRIORITY, /* as top(1) shows it, 100 lower */
	ARG_COUNT,
};

struct tracer_event {
	const char *name; /* a last `*` stands for the name of a system call */
	enum event_action action;
	const char *fields[ARG_COUNT];
	/* For a name too common to go by alone: an event that the trace must also declare. */
	const char *companion;
};

/* The first that fits a class is its meaning. One fits if the class has its threads' fields. */
extern const struct tracer_event tracer_events[];
extern const size_t tracer_event_count;

/* Linux's name for a soft interrupt, such as "NET_RX"; or NULL. */
const char *softirq_name(uint64_t number);

#endif
