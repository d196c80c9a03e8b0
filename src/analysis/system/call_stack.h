/*
 * The functions that one thread is in, for a tracker that needs them all at once. They are the
 * bytes of one of its values, and it needs symbols_prescan.
 */
#ifndef CTFFS_SYSTEM_CALL_STACK_H
#define CTFFS_SYSTEM_CALL_STACK_H

#include "symbols/symbols.h"

#define CALL_ACTIONS (BIT(EVENT_CALL_ENTRY) | BIT(EVENT_CALL_EXIT))

#define CALL_EVENTS \
	{ \
		[TRACER_LTTNG_UST] = \
			"lttng_ust_cyg_profile:func_entry and func_exit, in a program " \
			"built with -finstrument-functions" \
	}

/* An exit looks no deeper for its function, so that stray ones cost little in a deep stack. */
#define MOST_UNWOUND_CALLS 4096

/* A function as an entry or an exit names it. Its time is that of the event. */
struct callee {
	int64_t address; /* or ID_NONE */
	uint32_t trace, process;
};

struct frame {
	struct callee callee;
	int64_t key; /* of its entry */
	uint64_t hash; /* of the names up to this one */
};

static ALWAYS_INLINE struct callee callee_at_hand(const struct run *run)
{
	int64_t process = loader_process_of(run->threads, run->event);
	return (struct callee){ run_integer(run, ARG_NUMBER), run->trace,
				process == ID_NONE ? PROCESS_NONE : (uint32_t)process };
}

/* Its names are all empty if it has no address. */
const struct symbol *callee_symbol(struct run *run, struct callee callee, int64_t key);

/*
 * Without the kernel's events, the only sign of an exec is that a process dumps its state again,
 * which it also does on request. A tracker that takes EVENT_STATE_DUMP leaves this scope of its
 * state to these three.
 */
#define SCOPE_OF_DUMPS (UINT32_MAX - 1)

void call_stack_take_dump(struct run *run);

/* Its finish(), if all its other values are spans of threads. */
void call_stack_finish(struct run *run, void *value);

/* Whether a call that began at @key may be of the program that its process ran before. */
bool callee_may_be_replaced(struct run *run, struct callee callee, int64_t key);

static inline size_t call_stack_depth(const struct buffer *stack)
{
	return stack->length / sizeof(struct frame);
}

/* The outermost comes first. */
static inline const struct frame *call_stack_frames(const struct buffer *stack)
{
	return (const void *)stack->data;
}

/* Takes the entry or exit at hand. An exit also ends the calls within its own. */
void call_stack_step(struct run *run, struct buffer *stack);

/* Appends the name of each frame before a NUL, as folded.h wants them. */
void call_stack_fold(struct run *run, const struct buffer *stack, struct buffer *out);

/* Of what that gives. */
static inline uint64_t call_stack_hash(const struct buffer *stack)
{
	return stack->length ? call_stack_frames(stack)[call_stack_depth(stack) - 1].hash : 0;
}

#endif
