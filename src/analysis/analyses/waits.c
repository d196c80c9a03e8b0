/* profile/waits.folded: the blocked rows of spans/states, with the functions that each was in. */
#include "analyses/registry.h"
#include "analyses/states.h"
#include "engine/folded.h"
#include "system/call_stack.h"
#include "system/recorded.h"

struct wait {
	struct state_span state; /* its bytes are the thread's stack */
	uint16_t is_mixed; /* it may have frames of another thread */
	uint16_t is_inferred; /* the kernel's switches said whose they are */
	uint32_t session; /* of the frames, since another may record the same calls */
};

static void take_call(struct run *run, const struct chapter_event *event)
{
	struct wait *own = CONTAINER_OF(state_span_obtain(run, event->thread), struct wait, state);
	struct buffer *stack = state_bytes(run->state, own);
	uint32_t session = run->meanings->traces[run->trace].session;
	if (!stack->length)
		*own = (struct wait){ own->state, .session = session };
	if (event->action == EVENT_EXEC && !doubt_of_emitter(run)) {
		stack->length = 0;
	} else if (event->action != EVENT_EXEC && own->session == session) {
		call_stack_step(run, stack);
		own->is_mixed |= doubt_of_emitter(run);
		own->is_inferred |= !!(event->flags & EVENT_THREAD_IS_INFERRED);
	}
}

static void step(struct run *run, const struct chapter_event *event)
{
	if (!(BIT(event->action) & (CALL_ACTIONS | BIT(EVENT_EXEC))))
		states_tracker.step(run, event);
	else if (event->flags & EVENT_THREAD_IS_REAL)
		take_call(run, event);
}

static void forget(struct run *run, const struct chapter_event *death)
{
	states_tracker.forget(run, death);
}

static void finish(struct run *run, void *value)
{
	states_tracker.finish(run, value);
}

static const struct wait *wait_of(const struct span_row *row)
{
	return CONTAINER_OF(row->span, const struct wait, state.span);
}

/* A loss since the outermost call began may have hidden the end of any of them. */
static bool has_doubtful_stack(const struct span_row *row, const struct buffer *stack)
{
	if (!stack->length)
		return false;
	const struct frame *outermost = call_stack_frames(stack);
	const struct gap_map *gaps = &row->run->table->gaps;
	int64_t from = outermost->key, until = row->span->begin.key;
	return wait_of(row)->is_mixed ||
	       (gaps->first <= until &&
		(gap_in_trace(gaps, outermost->callee.trace, from, until) ||
		 (wait_of(row)->is_inferred &&
		  gap_in_trace(gaps, span_trace(row->run, row->span), from, until))));
}

static void put_frame(struct buffer *out, struct text name)
{
	if (!name.length)
		return;
	buffer_append(out, name.bytes, name.length);
	buffer_putc(out, '\0');
}

static struct text name_row(const struct span_row *row)
{
	struct run *run = row->run;
	if (state_of_span(row->span) != STATE_BLOCKED)
		return (struct text){ 0 };
	const struct buffer *stack = state_bytes(run->state, row->span);
	const char *reason = wake_reason_name(reason_of_span(row->span));
	run->scratch.length = 0;
	if (!row->is_doubtful && has_doubtful_stack(row, stack))
		put_frame(&run->scratch, text_of(DOUBTFUL_FRAME));
	call_stack_fold(run, stack, &run->scratch);
	put_frame(&run->scratch, state_row_syscall(row));
	put_frame(&run->scratch, text_of(reason ? reason : "unknown"));
	return text_in(&run->scratch);
}

static uint64_t hash_name(const struct span_row *row)
{
	const struct buffer *stack = state_bytes(row->run->state, row->span);
	uint64_t rest = reason_of_span(row->span) << 1 | has_doubtful_stack(row, stack);
	return hash_u64(hash_u64(call_stack_hash(stack), rest), text_hash(state_row_syscall(row)));
}

static int64_t counts_until(const struct schedule *schedule, const struct span_row *row)
{
	return state_of_span(row->span) == STATE_BLOCKED ? state_row_until(schedule, row)
							 : INT64_MIN;
}

static const struct tracker waits_tracker = {
	.name = "waits",
	.version = STATES_VERSION << 8 | 1,
	.begins = STATE_BEGINNINGS,
	.ends = SWITCHES,
	.others = STATE_ACTIONS | CALL_ACTIONS | BIT(EVENT_EXEC),
	.prescans = { &recorded_prescan, &symbols_prescan, &compat_programs_prescan },
	.value_size = sizeof(struct wait),
	.has_bytes = true,
	.step = step,
	.forget = forget,
	.finish = finish,
	.name_row = name_row,
};

static struct error *write_waits(struct engine *engine, const struct row_scope *scope,
				 struct buffer *out)
{
	static const struct folded_rows rows = { &waits_tracker, hash_name, counts_until };
	return folded_write(engine, &rows, scope, out);
}

const struct summary waits_summary = {
	.name = "waits.folded",
	.write = write_waits,
	.needs = &states_tracker,
};
