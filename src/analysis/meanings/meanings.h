/*
 * The tracers' vocabulary and the user's rules, bound to the classes of a trace set: what each
 * class means and in which fields it says so, and which traces are of one machine. Needs only
 * metadata. Immutable.
 */
#ifndef CTFFS_MEANINGS_MEANINGS_H
#define CTFFS_MEANINGS_MEANINGS_H

#include "event/event.h"
#include "meanings/rule_tables.h"
#include "meanings/rule_threads.h"
#include "trace/trace_set.h"

struct trace_meaning {
	const struct trace *trace;
	struct origin origin;
	/*
	 * The trace whose switches say what ran on this one's CPUs: for user space, the kernel
	 * trace of the same boot if there is one; else itself.
	 */
	uint32_t host;
	/* Tells apart the traces of one host that may all record the same thread. */
	uint32_t session;
	uint64_t actions; /* the BIT() of each that it declares */
	bool has_threads; /* whether or not its events tell them */
};

struct class_meaning {
	const struct bound_meaning *bound; /* never NULL */
	uint64_t actions; /* the BIT() of each that its events may have */
	const struct tested_action *tested; /* NULL if they all have that of @bound */
	uint32_t trace; /* in meanings.traces */
	bool may_repeat; /* another channel of its trace has a class of its name */
	bool tells_emitter; /* it has a thread's or a process's id */
	/*
	 * For an entry or exit: hashes of where its thread stands as to system calls before it, if
	 * nothing is missing, and after it. The first is 0 unless its class names the call.
	 */
	uint64_t call_before, call_after;
	struct emitter emitter;
	struct numbered_calls calls;
};

struct meanings {
	struct catalog *catalog;
	struct trace_meaning *traces; /* like trace_set.traces */
	size_t trace_count;
	struct class_meaning *classes; /* by catalog class */
	size_t class_count;
	uint32_t session_count;
	uint64_t syscall_names_hash; /* 0 if no class has any */
	struct arena arena;

	struct rule_binder binder; /* it has any mistake in the rules */
	struct rule_tables ruled;
	uint64_t hash; /* of the rules that the traces' and classes' meanings depend on */
};

/* @trace_set must outlive them, and so must @rules, which may be NULL. */
void meanings_init(struct meanings *meanings, const struct trace_set *trace_set,
		   const struct rules *rules);
void meanings_deinit(struct meanings *meanings);

/* The index of @trace in meanings->traces. */
uint32_t meanings_trace(const struct meanings *meanings, const struct trace *trace);

/* By catalog class: whether it has one of @actions, which are BIT()s. The caller frees it. */
bool *meanings_classes(const struct meanings *meanings, uint64_t actions);

/* Whether events of @stream may be of a class that is @wanted, which is by catalog class. */
bool stream_may_have(const struct stream *stream, const bool *wanted);

#define SYSCALL_ACTIONS (BIT(EVENT_SYSCALL_ENTRY) | BIT(EVENT_SYSCALL_EXIT))

static inline bool action_is_switch(unsigned int action)
{
	return action >= EVENT_SWITCH && action <= EVENT_SWITCH_IN;
}

static inline bool trace_is_user_space(const struct trace_meaning *trace)
{
	return trace->origin.tracer == TRACER_LTTNG_UST;
}

/* For an event as a cursor gives it. @field is of its contexts or payload, or NULL. */
static inline struct text event_text(struct event *event, const struct field_class *field)
{
	if (!field)
		return (struct text){ 0 };
	const struct value *value = &event_slots(event)[field->slot];
	if (unlikely(field->type != FIELD_STRING))
		return first_label(field, value->number);
	const char *bytes = (const char *)value_bytes(value);
	return (struct text){ bytes, strnlen(bytes, value->size) };
}

#endif
