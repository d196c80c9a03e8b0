/* spans/calls: each thread's stack of functions. An exit gives up the frames above its own. */
#include "system/call_stack.h"

struct call {
	struct span span;
	struct callee callee;
	uint64_t name; /* a hash */
	uint64_t names[2]; /* a bit in each for its name and for those of its callers */
	uint64_t has_unsure_callers; /* an exec may have ended them */
};

static const struct call *call_of(const struct span_row *row)
{
	return CONTAINER_OF(row->span, const struct call, span);
}

static const struct symbol *symbol_of(struct run *run, const struct call *call)
{
	return callee_symbol(run, call->callee, call->span.begin.key);
}

static void describe(struct run *run, struct call *call)
{
	span_start(run, &call->span);
	span_doubt_emitter(run, &call->span);
	call->callee = callee_at_hand(run);
}

static bool may_be_within(const struct call *caller, uint64_t name)
{
	return caller && caller->names[0] & BIT(name % 64) &&
	       caller->names[1] & BIT(name / 64 % 64);
}

static void take_entry(struct run *run, struct state_key key)
{
	struct call *call = run_push(run, key);
	describe(run, call);
	uint64_t name = call->name = text_hash(symbol_of(run, call)->name);
	const struct call *caller = run_below(run, call);
	if (caller && callee_may_be_replaced(run, caller->callee, caller->span.begin.key)) {
		call->has_unsure_callers = true;
		caller = NULL;
	}
	call->has_unsure_callers |= caller && caller->has_unsure_callers;
	call->names[0] = BIT(name % 64) | (caller ? caller->names[0] : 0);
	call->names[1] = BIT(name / 64 % 64) | (caller ? caller->names[1] : 0);
	for (size_t left = MOST_UNWOUND_CALLS; left-- && may_be_within(caller, name);
	     caller = run_below(run, caller)) {
		if (caller->name == name) {
			call->span.flags |= SPAN_IS_RECURSIVE;
			break;
		}
	}
	run_begin(run, &call->span);
}

static void take_exit(struct run *run, struct state_key key)
{
	struct call *top = state_find(run->state, key), *own = top;
	int64_t address = run_integer(run, ARG_NUMBER);
	size_t above = 0;
	while (own && address != ID_NONE && own->callee.address != address)
		own = ++above < MOST_UNWOUND_CALLS ? run_below(run, own) : NULL;
	if (!own) {
		/* Its entry may have been lost, and it would then have unwound these. */
		if (top && run->table->gaps.first <= run->key)
			top->span.flags |= SPAN_IS_DOUBTFUL;
		struct call stray = { 0 };
		describe(run, &stray);
		run_stray_end(run, &stray.span);
		return;
	}
	run_unwind(run, &top->span, above);
}

static void step(struct run *run, const struct chapter_event *event)
{
	if (event->action == EVENT_CALL_ENTRY)
		take_entry(run, key_of_emitter(run, 0));
	else if (event->action == EVENT_CALL_EXIT)
		take_exit(run, key_of_emitter(run, 0));
	else if (event->action == EVENT_STATE_DUMP)
		call_stack_take_dump(run);
	else if (!doubt_of_emitter(run))
		run_abandon_stacks(run, 0, event->thread);
}

static struct text name_row(const struct span_row *row)
{
	return symbol_of(row->run, call_of(row))->name;
}

static const struct span_column columns[] = {
	{ { "depth", ROW_INT32 } },
	{ { "self_ns", ROW_INT64, .required = true }, .needs_end = true },
	{ { "address", ROW_UINT64 } },
	{ { "binary", ROW_TEXT } },
	{ { "source", ROW_TEXT } },
	{ { NULL } },
};

/* Any earlier loss may have hidden the entry or the exit of a caller, or an exec. */
static bool knows_depth(const struct run *run, const struct span *span)
{
	const struct gap_map *gaps = &run->table->gaps;
	if (likely(gaps->first > span->begin.key))
		return true;
	uint32_t trace = span_trace(run, span), host = run->meanings->traces[trace].host;
	return !gap_in_trace(gaps, trace, INT64_MIN, span->begin.key) &&
	       !gap_in_trace(gaps, host, INT64_MIN, span->begin.key);
}

static void fill_row(const struct span_row *row, struct datum *own)
{
	const struct call *call = call_of(row);
	const struct symbol *symbol = symbol_of(row->run, call);
	own[0] = !call->has_unsure_callers && knows_depth(row->run, row->span)
			 ? datum_signed(row->span->depth)
			 : DATUM_NONE;
	own[1] = datum_signed(span_row_self_ns(row));
	own[2] = call->callee.address == ID_NONE ? DATUM_NONE
						 : datum_unsigned((uint64_t)call->callee.address);
	own[3] = datum_text(symbol->binary);
	own[4] = datum_text(symbol->source);
}

const struct tracker calls_tracker = {
	.name = "calls",
	.version = 2,
	.columns = columns,
	.shown = SHOWN_ON_THREADS,
	.begins = BIT(EVENT_CALL_ENTRY),
	.ends = BIT(EVENT_CALL_EXIT),
	.others = BIT(EVENT_EXEC) | BIT(EVENT_STATE_DUMP),
	.events = CALL_EVENTS,
	.prescans = { &symbols_prescan },
	.hides_pairs = true,
	.value_size = sizeof(struct call),
	.step = step,
	.forget = forget_thread_stacks,
	.finish = call_stack_finish,
	.name_row = name_row,
	.fill_row = fill_row,
};
