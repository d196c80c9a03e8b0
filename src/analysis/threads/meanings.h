/*
 * The table of tracers, bound to the classes of a trace set: what each class means and in which
 * slots it says so, and which traces are of one machine. Needs only metadata. Immutable.
 */
#ifndef CTFFS_THREADS_MEANINGS_H
#define CTFFS_THREADS_MEANINGS_H

#include "event/event.h"
#include "threads/tracers.h"
#include "trace/trace_set.h"

/* For a tid, a pid or a CPU that is not known. */
#define ID_NONE INT64_MIN

#define SLOT_NONE UINT32_MAX

/* Linux cuts a thread's name to this. */
#define COMM_LENGTH 15

/* Text that need not end with a NUL, and has none inside. */
struct text {
	const char *bytes; /* NULL if there is none */
	size_t length;
};

static inline struct text text_of(const char *string)
{
	return (struct text){ string, string ? strlen(string) : 0 };
}

struct trace_meaning {
	const struct trace *trace;
	/*
	 * The trace whose switches say what ran on this one's CPUs: for user space, the kernel
	 * trace of the same boot if there is one; else itself.
	 */
	uint32_t host;
	/* From a host, leads through the other traces that it is the host of; NULL at the end. */
	const struct trace_meaning *next_guest;
	bool is_user_space;
	bool is_lttng;
	bool has_switches; /* declared */
	bool has_idle_thread; /* Linux's thread 0, of which each CPU has its own */
	/* From the environment, for a trace of one process. */
	int64_t pid;
	const char *process_name;
};

struct class_meaning {
	enum event_action action;
	uint32_t trace; /* in meanings.traces */
	struct text syscall; /* its name, if the class's has it */
	/* Slots of the event's values, or SLOT_NONE. */
	uint32_t arguments[ARG_COUNT];
	uint32_t tid, pid, thread_name, cpu; /* of whoever emitted it */
	uint32_t packet_cpu; /* among the packet's values */
};

struct meanings {
	struct trace_meaning *traces; /* like trace_set.traces */
	size_t trace_count;
	struct class_meaning *classes; /* by catalog class */
	size_t class_count;
};

/* @trace_set must outlive them. */
void meanings_init(struct meanings *meanings, const struct trace_set *trace_set);
void meanings_deinit(struct meanings *meanings);

/* The index of @trace in meanings->traces. */
uint32_t meanings_trace(const struct meanings *meanings, const struct trace *trace);

/* By catalog class: whether it is a switch. The caller frees it. */
bool *meanings_switches(const struct meanings *meanings);

/* Whether events of @stream may be of a class that is @wanted, which is by catalog class. */
bool stream_may_have(const struct stream *stream, const bool *wanted);

static inline bool action_is_switch(enum event_action action)
{
	return action >= EVENT_SWITCH && action <= EVENT_SWITCH_IN;
}

static ALWAYS_INLINE int64_t event_integer(struct event *event, uint32_t slot)
{
	return slot == SLOT_NONE ? ID_NONE : (int64_t)event_slots(event)[slot].number;
}

static inline struct text event_text(struct event *event, uint32_t slot)
{
	if (slot == SLOT_NONE)
		return (struct text){ 0 };
	const struct value *value = &event_slots(event)[slot];
	const char *bytes = (const char *)value_bytes(value);
	return (struct text){ bytes, strnlen(bytes, value->size) };
}

static ALWAYS_INLINE int64_t event_cpu(struct event *event, const struct class_meaning *meaning)
{
	if (meaning->packet_cpu != SLOT_NONE)
		return (int64_t)event->packet_slots[meaning->packet_cpu].number;
	return event_integer(event, meaning->cpu);
}

/* The thread that the event itself names as its own. perf has -1 for one that is exiting. */
static ALWAYS_INLINE int64_t event_tid(struct event *event, const struct class_meaning *meaning)
{
	int64_t tid = event_integer(event, meaning->tid);
	return tid == -1 ? ID_NONE : tid;
}

/* Likewise its process, which the environment may name instead. */
static inline int64_t event_pid(struct event *event, const struct class_meaning *meaning,
				const struct trace_meaning *trace)
{
	int64_t pid = event_integer(event, meaning->pid);
	return pid == -1 || pid == ID_NONE ? trace->pid : pid;
}

#endif
