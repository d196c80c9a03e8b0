#include "system/call_stack.h"

#include "base/limits.h"

const struct symbol *callee_symbol(struct run *run, struct callee callee, int64_t key)
{
	static const struct symbol none;
	if (callee.address == ID_NONE)
		return &none;
	return run_symbol(run, &(struct code_address){ callee.trace,
						       callee.process ? callee.process : ID_NONE,
						       (uint64_t)callee.address, key });
}

struct dumps {
	uint64_t count;
	int64_t latest;
};

static struct state_key key_of_dumps(struct callee callee)
{
	return (struct state_key){ SCOPE_OF_DUMPS, callee.trace, callee.process };
}

void call_stack_take_dump(struct run *run)
{
	const struct trace_meaning *traces = run->meanings->traces;
	struct callee own = callee_at_hand(run);
	if (!own.process || traces[traces[run->trace].host].actions & BIT(EVENT_EXEC))
		return;
	struct dumps *dumps = state_obtain(run->state, key_of_dumps(own));
	*dumps = (struct dumps){ dumps->count + 1, run->key };
}

void call_stack_finish(struct run *run, void *value)
{
	if (state_key_of(value).scope != SCOPE_OF_DUMPS)
		finish_thread_span(run, value);
}

bool callee_may_be_replaced(struct run *run, struct callee callee, int64_t key)
{
	const struct dumps *dumps = state_find(run->state, key_of_dumps(callee));
	return dumps && dumps->count > 1 && dumps->latest > key;
}

static struct text name_frame(struct run *run, const struct frame *frame, size_t depth)
{
	if (depth >= LIMIT_STACK_DEPTH)
		return text_of("[deeper]");
	struct text name = callee_symbol(run, frame->callee, frame->key)->name;
	return name.length ? name : text_of("[unknown]");
}

void call_stack_step(struct run *run, struct buffer *stack)
{
	size_t depth = call_stack_depth(stack);
	if (run->event->action == EVENT_CALL_ENTRY) {
		struct frame frame = { callee_at_hand(run), run->key, call_stack_hash(stack) };
		struct text name = name_frame(run, &frame, depth);
		if (depth <= LIMIT_STACK_DEPTH)
			frame.hash = hash_bytes(frame.hash, name.bytes, name.length);
		buffer_append(stack, &frame, sizeof(frame));
		return;
	}
	int64_t address = run_integer(run, ARG_NUMBER);
	for (size_t at = depth; at-- && depth - at <= MOST_UNWOUND_CALLS;) {
		if (address == ID_NONE || call_stack_frames(stack)[at].callee.address == address) {
			stack->length = at * sizeof(struct frame);
			return;
		}
	}
}

void call_stack_fold(struct run *run, const struct buffer *stack, struct buffer *out)
{
	for (size_t i = 0; i < MIN(call_stack_depth(stack), LIMIT_STACK_DEPTH + 1); i++) {
		struct text name = name_frame(run, &call_stack_frames(stack)[i], i);
		buffer_append(out, name.bytes, name.length);
		buffer_putc(out, '\0');
	}
}
