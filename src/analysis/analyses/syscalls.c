/* spans/syscalls: a thread is in one call at a time, and an exit of another call ends no row. */
#include "engine/engine.h"
#include "system/syscall.h"

struct open_call {
	struct span span;
	struct syscall call;
	uint64_t has_executed; /* it is an exec, whatever its number says */
};

static void describe(struct run *run, struct open_call *open)
{
	span_start(run, &open->span);
	span_doubt_emitter(run, &open->span);
	open->call = syscall_at_hand(run);
	open->has_executed = false;
}

static void take_exit(struct run *run, struct open_call *open)
{
	if (open && (open->has_executed || syscall_returns(run, open->call))) {
		span_doubt_emitter(run, &open->span);
		run_end(run, &open->span, doubt_in_thread(run, &open->span));
	} else {
		if (open)
			syscall_abandon(run, &open->span);
		struct open_call stray = { 0 };
		describe(run, &stray);
		run_stray_end(run, &stray.span);
	}
	if (open)
		state_remove(run->state, open);
}

static void step(struct run *run, const struct chapter_event *event)
{
	struct state_key key = key_of_emitter(run, 0);
	bool follows_exit = event->action == EVENT_SYSCALL_ENTRY && event->flags & EVENT_IS_IN_TURN;
	struct open_call *open = follows_exit ? NULL : state_find(run->state, key);
	if (event->action == EVENT_SYSCALL_EXIT) {
		take_exit(run, open);
	} else if (event->action == EVENT_SYSCALL_ENTRY) {
		if (open)
			syscall_abandon(run, &open->span);
		open = open ? open : state_add(run->state, key);
		describe(run, open);
		run_begin(run, &open->span);
	} else if (open) {
		open->has_executed = true;
	}
}

static struct text name_row(const struct span_row *row)
{
	return syscall_name(row->run, CONTAINER_OF(row->span, const struct open_call, span)->call,
			    row->span->thread, row->span->begin.key);
}

static const struct span_column columns[] = {
	{ { "ret", ROW_INT64 }, .needs_end = true },
	{ { "entry", ROW_JSON, .required = true } },
	{ { "exit", ROW_JSON, .required = true }, .needs_end = true },
	{ { "error", ROW_TEXT }, .needs_end = true },
	{ { NULL } },
};

static size_t put_payload(struct run *run, const struct event *event)
{
	if (event)
		payload_put(engine_payload(run->engine, event->class), event, &run->scratch);
	return run->scratch.length;
}

static void fill_row(const struct span_row *row, struct datum *own)
{
	struct run *run = row->run;
	run->scratch.length = 0;
	size_t middle = put_payload(run, row_first_event(row));
	size_t end = put_payload(run, row_last_event(row));
	int64_t result = row->end ? run_integer(run, ARG_RESULT) : ID_NONE;
	own[0] = datum_id(result);
	own[1] = middle ? datum_bytes(DATUM_JSON, run->scratch.data, middle) : DATUM_NONE;
	own[2] = end > middle ? datum_bytes(DATUM_JSON, run->scratch.data + middle, end - middle)
			      : DATUM_NONE;
	const struct origin *origin = &run->meanings->traces[run->trace].origin;
	own[3] = result < 0 ? datum_text(text_of(error_name(origin, result))) : DATUM_NONE;
}

const struct tracker syscalls_tracker = {
	.name = "syscalls",
	.version = 3,
	.columns = columns,
	.shown = SHOWN_ON_THREADS,
	.begins = BIT(EVENT_SYSCALL_ENTRY),
	.ends = BIT(EVENT_SYSCALL_EXIT),
	.others = BIT(EVENT_EXEC),
	.events = SYSCALL_EVENTS,
	.hides_pairs = true,
	.prescans = { &compat_programs_prescan },
	.value_size = sizeof(struct open_call),
	.step = step,
	.forget = forget_thread_stacks,
	.finish = finish_thread_span,
	.name_row = name_row,
	.fill_row = fill_row,
};
