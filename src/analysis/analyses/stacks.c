/*
 * profile/stacks.folded: the self time of each stack of calls. A row is the time from one event of
 * a thread to its next, so a call that never ends counts as far as its thread's last event.
 */
#include "analyses/registry.h"
#include "engine/folded.h"
#include "system/call_stack.h"

enum { EVENT_OF_PROGRAM = EVENT_FIRST_OWN };

struct call_stretch {
	struct span span; /* its bytes are the stack */
	uint64_t is_mixed; /* it may have frames of another thread */
};

static const struct bound_meaning *bind(const struct span_table *table,
					const struct meanings *meanings, uint32_t class)
{
	(void)table;
	static const struct bound_meaning any = { EVENT_OF_PROGRAM };
	return meanings->traces[meanings->classes[class].trace].actions & CALL_ACTIONS
		       ? &any
		       : &no_meaning;
}

static void forget(struct run *run, const struct chapter_event *event)
{
	for (uint32_t session = 0; session < run->meanings->session_count; session++) {
		struct call_stretch *own =
			state_find(run->state, key_of_thread(0, event->thread, session));
		if (own) {
			run_abandon(run, &own->span, false);
			state_remove(run->state, own);
		}
	}
}

/* A loss since the outermost call began may have hidden the end of any of them. */
static bool is_doubtful(struct run *run, const struct call_stretch *own, const struct buffer *stack)
{
	struct span whole = own->span;
	whole.begin.key = call_stack_frames(stack)->key;
	return own->is_mixed || doubt_of_emitter(run) || doubt_in_thread(run, &whole) ||
	       callee_may_be_replaced(run, call_stack_frames(stack)->callee, whole.begin.key);
}

static void step(struct run *run, const struct chapter_event *event)
{
	if (event->action == EVENT_EXEC) {
		if (!doubt_of_emitter(run))
			forget(run, event);
		return;
	}
	if (event->action == EVENT_STATE_DUMP)
		call_stack_take_dump(run);
	struct state_key key = key_of_emitter(run, 0);
	struct call_stretch *own = state_find(run->state, key);
	if (own)
		run_end(run, &own->span, is_doubtful(run, own, state_bytes(run->state, own)));
	else if (event->action == EVENT_CALL_ENTRY)
		own = state_add(run->state, key);
	else
		return;
	struct buffer *stack = state_bytes(run->state, own);
	if (BIT(event->action) & CALL_ACTIONS) {
		call_stack_step(run, stack);
		if (doubt_of_emitter(run))
			own->is_mixed = true;
	}
	if (!stack->length) {
		state_remove(run->state, own);
		return;
	}
	span_start(run, &own->span);
	run_begin(run, &own->span);
}

static struct text name_row(const struct span_row *row)
{
	struct run *run = row->run;
	run->name.length = 0;
	call_stack_fold(run, state_bytes(run->state, row->span), &run->name);
	return text_in(&run->name);
}

static uint64_t hash_name(const struct span_row *row)
{
	return call_stack_hash(state_bytes(row->run->state, row->span));
}

static const struct tracker stretches_tracker = {
	.name = "stacks",
	.version = 3,
	.begins = BIT(EVENT_CALL_ENTRY),
	.ends = BIT(EVENT_CALL_EXIT),
	.others = BIT(EVENT_EXEC) | BIT(EVENT_OF_PROGRAM),
	.prescans = { &symbols_prescan },
	.value_size = sizeof(struct call_stretch),
	.has_bytes = true,
	.step = step,
	.forget = forget,
	.finish = call_stack_finish,
	.name_row = name_row,
	.bind = bind,
};

static struct error *write_stacks(struct engine *engine, const struct row_scope *scope,
				  struct buffer *out)
{
	static const struct folded_rows rows = { &stretches_tracker, hash_name };
	return folded_write(engine, &rows, scope, out);
}

const struct summary stacks_summary = { "stacks.folded", .write = write_stacks };
