/*
 * spans/wakeups: from the first wake of a thread that has left its CPU, to its next turn. An
 * earlier wake may have been lost, so a row needs no gap from the moment that its thread left.
 */
#include "system/recorded.h"
#include "system/wake_cause.h"

struct wakeup {
	struct span span;
	int64_t asleep_since;
	struct wake_cause cause;
	/* Of a sched_waking whose sched_wakeup is still to come, perhaps after a switch. */
	struct wake_cause early_cause;
	int64_t early_key;
	uint32_t has_early_cause;
	uint32_t is_woken; /* else it only notes when its thread left */
};

static struct wakeup *find(struct run *run, uint32_t thread)
{
	return state_find(run->state, key_of_thread(0, thread, 0));
}

static bool is_doubtful(const struct run *run, const struct wakeup *wakeup)
{
	return doubt_in_trace(run, span_trace(run, &wakeup->span), wakeup->asleep_since);
}

static void take_wake(struct run *run, const struct chapter_event *event)
{
	if (!thread_is_real(run->threads, event->other))
		return;
	struct wakeup *wakeup = find(run, event->other);
	if (!wakeup) {
		wakeup = state_add(run->state, key_of_thread(0, event->other, 0));
		wakeup->asleep_since = event->action == EVENT_WAKE_NEW ? run->key : INT64_MIN;
	}
	bool is_second_half = wakeup->has_early_cause && event->action == EVENT_WAKE;
	wakeup->has_early_cause = event->action == EVENT_WAKING;
	if (wakeup->is_woken && !wakeup->has_early_cause)
		return;
	struct wake_cause cause = wake_cause_of(run, event);
	if (wakeup->has_early_cause) {
		wakeup->early_cause = cause;
		wakeup->early_key = run->key;
	}
	if (wakeup->is_woken)
		return;
	span_start(run, &wakeup->span);
	wakeup->span.thread = event->other;
	wakeup->span.waker = cause.waker;
	wakeup->span.flags |= cause.reason > REASON_THREAD ? SPAN_IS_IN_HANDLER : 0;
	/* The timeline shows a waker on this event's CPU, so only the row has the earlier one. */
	wakeup->cause = is_second_half && !doubt_in_trace(run, run->trace, wakeup->early_key)
				? wakeup->early_cause
				: cause;
	wakeup->is_woken = true;
	run_begin(run, &wakeup->span);
}

/* A wake for a thread that was running began nothing. From here on it can be woken. */
static void take_leaving(struct run *run, uint32_t thread)
{
	struct wakeup *wakeup = find(run, thread);
	run->opened -= wakeup && wakeup->is_woken;
	/* Leaving this out can only add doubt, and adds none before the first gap. */
	if (run->table->gaps.first <= run->key || (wakeup && wakeup->has_early_cause)) {
		wakeup = wakeup ? wakeup : state_add(run->state, key_of_thread(0, thread, 0));
		wakeup->span = (struct span){ 0 };
		wakeup->asleep_since = run->key;
		wakeup->is_woken = false;
	} else if (wakeup) {
		state_remove(run->state, wakeup);
	}
}

static void step(struct run *run, const struct chapter_event *event)
{
	if (BIT(event->action) & WAKES) {
		take_wake(run, event);
		return;
	}
	wake_cause_step(run, event);
	if (!action_is_switch(event->action))
		return;
	if (event->action != EVENT_SWITCH_IN && event->flags & EVENT_THREAD_IS_REAL)
		take_leaving(run, event->thread);
	struct wakeup *wakeup = event->other ? find(run, event->other) : NULL;
	if (wakeup && wakeup->is_woken)
		run_end(run, &wakeup->span, is_doubtful(run, wakeup));
	if (wakeup)
		state_remove(run->state, wakeup);
}

static void finish(struct run *run, void *value)
{
	const struct wakeup *wakeup = value;
	if (state_key_of(value).scope != SCOPE_OF_HANDLERS && wakeup->is_woken)
		run_abandon(run, &wakeup->span, is_doubtful(run, wakeup));
}

static void forget(struct run *run, const struct chapter_event *death)
{
	struct wakeup *wakeup = find(run, death->thread);
	if (wakeup) {
		finish(run, wakeup);
		state_remove(run->state, wakeup);
	}
}

static const struct span_column columns[] = {
	{ { "cpu", ROW_INT64 }, .needs_end = true },
	{ { "waker_tid", ROW_INT64 } },
	{ { "reason", ROW_TEXT } },
	{ { NULL } },
};

static void fill_row(const struct span_row *row, struct datum *own)
{
	const struct wakeup *wakeup = CONTAINER_OF(row->span, const struct wakeup, span);
	own[0] = row->end ? datum_id(event_cpu(row->end)) : DATUM_NONE;
	own[1] = datum_tid(row->run->threads, wakeup->cause.waker, row->span->begin.key);
	own[2] = datum_text(text_of(wake_reason_name(wakeup->cause.reason)));
}

const struct tracker wakeups_tracker = {
	.name = "wakeups",
	.version = 5,
	.columns = columns,
	.shown = SHOWN_AS_WAKES,
	.begins = WAKES,
	.ends = SWITCHES,
	.others = HANDLER_ACTIONS,
	.events = { [TRACER_LTTNG_KERNEL] =
			    "sched_switch, sched_waking or sched_wakeup, and sched_wakeup_new",
		    [TRACER_PERF] = "sched:*",
		    [TRACER_ZEPHYR] =
			    "thread_switched_in, and thread_ready or thread_sched_ready" },
	.prescans = { &recorded_prescan },
	.value_size = sizeof(struct wakeup),
	.step = step,
	.forget = forget,
	.finish = finish,
	.name_row = row_thread_name,
	.fill_row = fill_row,
};
