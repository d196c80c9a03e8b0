/* spans/running: each turn of a thread on a CPU, from one switch to the next. */
#include "engine/run.h"

static void step(struct run *run, const struct chapter_event *event)
{
	struct state_key key = key_of_cpu(run, 0);
	struct span *turn = state_find(run->state, key);
	if (turn) {
		run_end(run, turn, doubt_on_cpu(run, turn));
	} else if (event->action != EVENT_SWITCH_IN && event->flags & EVENT_THREAD_IS_REAL) {
		struct span unseen = { 0 };
		span_start(run, &unseen);
		run_stray_end(run, &unseen);
	}
	if (!event->other || thread_is_idle(run->threads, event->other, run->trace)) {
		if (turn)
			state_remove(run->state, turn);
		return;
	}
	turn = turn ? turn : state_add(run->state, key);
	span_start(run, turn);
	turn->thread = event->other;
	turn->owner = OWNER_CPU;
	run_begin(run, turn);
}

static void finish(struct run *run, void *turn)
{
	run_abandon(run, turn, doubt_on_cpu(run, turn));
}

static const struct span_column columns[] = {
	{ { "cpu", ROW_INT64 } },
	{ { "state", ROW_INT64 }, .needs_end = true },
	{ { NULL } },
};

static void fill_row(const struct span_row *row, struct datum *own)
{
	own[0] = datum_id(cpu_number(row->span->cpu));
	own[1] = row_end_integer(row, ARG_NUMBER);
}

const struct tracker running_tracker = {
	.name = "running",
	.version = 1,
	.columns = columns,
	.shown = SHOWN_AS_TURNS,
	.begins = BIT(EVENT_SWITCH) | BIT(EVENT_SWITCH_IN),
	.ends = SWITCHES,
	.events = SWITCH_EVENTS,
	.value_size = sizeof(struct span),
	.step = step,
	.finish = finish,
	.name_row = row_thread_name,
	.fill_row = fill_row,
};
