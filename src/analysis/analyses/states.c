/*
 * spans/states: whether each thread is running, runnable or blocked. A thread has one span at a
 * time, and whatever ends it begins the next, so the rows tile its life whatever was lost.
 *
 * A turn is sure if its own CPU lost nothing. Any CPU could have woken or run a thread that is not
 * running, so the other rows need a trace without gaps. A row is also doubtful if the event that
 * ends it does not fit, as when a thread leaves a CPU that it was not seen to get.
 */
#include "analyses/states.h"

#include "engine/engine.h"
#include "system/recorded.h"
#include "system/ties.h"

enum { SCOPE_OF_THREADS, SCOPE_OF_TURNS };

static struct state_span *find(struct run *run, uint32_t thread)
{
	return state_find(run->state, key_of_thread(SCOPE_OF_THREADS, thread, 0));
}

static ALWAYS_INLINE struct state_span *obtain(struct run *run, uint32_t thread)
{
	return state_obtain(run->state, key_of_thread(SCOPE_OF_THREADS, thread, 0));
}

struct state_span *state_span_obtain(struct run *run, uint32_t thread)
{
	return obtain(run, thread);
}

static void set_state(struct span *span, enum thread_state state)
{
	span->flags = (span->flags & (uint32_t)low_mask(STATE_SHIFT)) | state << STATE_SHIFT;
}

static bool runs_on(const struct state_span *own, uint32_t cpu)
{
	return state_of_span(&own->span) == STATE_RUNNING && own->span.cpu == cpu;
}

static ALWAYS_INLINE bool is_doubtful(const struct run *run, const struct span *span)
{
	int64_t from = span->begin.key;
	if (likely(!doubt_anywhere(run, from)))
		return span->flags & SPAN_IS_DOUBTFUL;
	if (state_of_span(span) == STATE_RUNNING)
		return gap_on_cpu(&run->engine->schedule->switch_gaps, span_trace(run, span),
				  cpu_number(span->cpu), from, run->key);
	return span->flags & SPAN_IS_DOUBTFUL || doubt_in_trace(run, span_trace(run, span), from);
}

/* Returns whether the row is doubtful. The thread may then have left its system call unseen. */
static ALWAYS_INLINE bool end(struct run *run, struct state_span *own, bool fits)
{
	if (state_of_span(&own->span) == STATE_UNSEEN)
		return false;
	bool doubt = !fits || is_doubtful(run, &own->span);
	run_end(run, &own->span, doubt);
	if (unlikely(doubt) && !(fits && state_of_span(&own->span) == STATE_RUNNING))
		own->is_in_call = false;
	return doubt;
}

static ALWAYS_INLINE void begin(struct run *run, struct state_span *own, uint32_t thread,
				enum thread_state state, bool doubt)
{
	span_start(run, &own->span);
	own->span.thread = thread;
	own->span.flags = state << STATE_SHIFT | (doubt ? SPAN_IS_DOUBTFUL : 0);
	run_begin(run, &own->span);
}

/* Switches */

/* The switch at hand takes the CPU from another thread than the one that was given it. */
static NOINLINE void displace(struct run *run, uint32_t thread)
{
	struct state_span *own = find(run, thread);
	if (!own || !runs_on(own, run->event->cpu))
		return;
	end(run, own, false);
	own->has_early_cause = own->was_woken_early = false;
	begin(run, own, thread, STATE_BLOCKED, true);
}

/* A gap in the turn that ends here may hide an early wake, or the end of a system call. */
static NOINLINE void forget_across_gaps(struct run *run, struct state_span *own)
{
	int64_t since = state_of_span(&own->span) == STATE_UNSEEN ? INT64_MIN : own->span.begin.key;
	if (doubt_in_trace(run, run->trace, since)) {
		own->has_early_cause = run_records(run, BIT(EVENT_WAKING));
		own->early_cause = (struct wake_cause){ REASON_UNKNOWN };
	}
	if (gap_on_cpu(&run->table->gaps, run->trace, event_cpu(run->event),
		       MAX(since, own->call_key), run->key))
		own->is_in_call = false;
}

static void take_leaving(struct run *run, const struct chapter_event *event)
{
	struct state_span *own = obtain(run, event->thread);
	bool fits = runs_on(own, event->cpu);
	/* Two CPUs' events of one moment may come in either order. */
	if (unlikely(!fits) && state_of_span(&own->span) == STATE_RUNNING &&
	    !is_doubtful(run, &own->span))
		return;
	if (unlikely(run->table->gaps.first <= run->key))
		forget_across_gaps(run, own);
	end(run, own, fits);
	int64_t state = run_integer(run, ARG_NUMBER);
	begin(run, own, event->thread,
	      state != ID_NONE && state_is_runnable(state) ? STATE_PREEMPTED : STATE_BLOCKED,
	      false);
}

/* Whether the switch that began @span did not say if its thread could have run on. */
static bool left_in_silence(const struct run *run, const struct span *span)
{
	return !run->meanings->classes[span->begin.class].bound->fields[ARG_NUMBER];
}

/* A thread that was taken for blocked runs again without a wake. Returns whether that can be. */
static NOINLINE bool explain_return(struct run *run, struct state_span *own)
{
	if (left_in_silence(run, &own->span) && run_records(run, WAKES))
		set_state(&own->span, STATE_PREEMPTED);
	else if (own->was_woken_early)
		set_state(&own->span, STATE_WOKEN);
	return state_of_span(&own->span) != STATE_BLOCKED;
}

/* A thread comes while it runs on another CPU. Only the row depends on whether that fits. */
static NOINLINE void end_other_turn(struct run *run, struct state_span *own)
{
	bool doubt = is_doubtful(run, &own->span);
	run_end(run, &own->span, doubt || (run->sink && !turn_ends_now(run, &own->span)));
	own->is_in_call &= !doubt;
}

static void take_coming(struct run *run, uint32_t thread)
{
	struct state_span *own = obtain(run, thread);
	enum thread_state state = state_of_span(&own->span);
	if (unlikely(state == STATE_RUNNING))
		end_other_turn(run, own);
	else
		end(run, own, state != STATE_BLOCKED || explain_return(run, own));
	own->has_early_cause = own->was_woken_early = false;
	begin(run, own, thread, STATE_RUNNING, false);
}

static void take_switch(struct run *run, const struct chapter_event *event)
{
	uint32_t *turn = state_obtain(run->state, key_of_cpu(run, SCOPE_OF_TURNS));
	bool has_leaver = event->action != EVENT_SWITCH_IN && event->flags & EVENT_THREAD_IS_REAL;
	if (unlikely(*turn && (!has_leaver || *turn != event->thread)))
		displace(run, *turn);
	if (has_leaver)
		take_leaving(run, event);
	*turn = thread_is_real(run->threads, event->other) ? event->other : THREAD_NONE;
	if (*turn)
		take_coming(run, *turn);
}

/* Wakes */

static void take_early_wake(struct run *run, const struct chapter_event *event,
			    struct state_span *own)
{
	own->was_woken_early = true;
	own->has_early_cause = event->action == EVENT_WAKING;
	if (own->has_early_cause)
		own->early_cause = wake_cause_of(run, event);
}

static void take_wake(struct run *run, const struct chapter_event *event)
{
	if (!thread_is_real(run->threads, event->other))
		return;
	struct state_span *own = obtain(run, event->other);
	enum thread_state state = state_of_span(&own->span);
	bool doubt;
	if (state == STATE_BLOCKED) {
		struct wake_cause cause = event->action == EVENT_WAKE && own->has_early_cause
						  ? own->early_cause
						  : wake_cause_of(run, event);
		own->span.flags |= cause.reason << REASON_SHIFT;
		own->span.waker = cause.waker;
		doubt = end(run, own, true);
	} else if (span_is_runnable(&own->span)) {
		return;
	} else if (state == STATE_RUNNING || event->thread == event->other) {
		take_early_wake(run, event, own);
		return;
	} else {
		/* An earlier wake may have been lost. */
		doubt = !(BIT(event->action) & (BIT(EVENT_WAKE_NEW) | BIT(EVENT_FORK))) &&
			doubt_in_trace(run, run->trace, INT64_MIN);
		own->is_in_call = false;
	}
	begin(run, own, event->other, STATE_WOKEN, doubt);
}

static void take_syscall(struct run *run, const struct chapter_event *event)
{
	if (!(event->flags & EVENT_THREAD_IS_REAL))
		return;
	struct state_span *own = obtain(run, event->thread);
	/* It was woken during a turn that began before the trace, or else a switch is missing. */
	if (unlikely(state_of_span(&own->span) != STATE_RUNNING))
		own->span.flags |= SPAN_IS_DOUBTFUL;
	own->is_in_call = event->action == EVENT_SYSCALL_ENTRY &&
			  !(event->flags & EVENT_THREAD_IS_UNSURE) &&
			  run->table->actions & BIT(EVENT_SYSCALL_EXIT);
	if (own->is_in_call) {
		own->call = syscall_at_hand(run);
		own->call_key = run->key;
	}
}

static void step(struct run *run, const struct chapter_event *event)
{
	uint64_t action = BIT(event->action);
	if (action & (BIT(EVENT_SYSCALL_ENTRY) | BIT(EVENT_SYSCALL_EXIT))) {
		take_syscall(run, event);
	} else if (action & (HANDLER_ACTIONS | SWITCHES)) {
		wake_cause_step(run, event);
		if (action & SWITCHES)
			take_switch(run, event);
	} else if (run_records(run, SWITCHES) &&
		   (action & WAKES || !run_records(run, BIT(EVENT_WAKE_NEW)))) {
		take_wake(run, event);
	}
}

/* Whether only a later wake, or a return without one, could have told that a thread sleeps. */
static bool may_be_awake(struct run *run, const struct state_span *own)
{
	uint32_t trace = span_trace(run, &own->span);
	return left_in_silence(run, &own->span) ||
	       !trace_records(run, trace, own->has_early_cause ? BIT(EVENT_WAKE) : WAKES);
}

static void finish(struct run *run, void *value)
{
	const struct span *span = value;
	if (state_key_of(value).scope != SCOPE_OF_THREADS || state_of_span(span) == STATE_UNSEEN)
		return;
	run_abandon(run, span,
		    run->event || is_doubtful(run, span) ||
			    (state_of_span(span) == STATE_BLOCKED && may_be_awake(run, value)));
}

/* A thread dies as it leaves a CPU. If the trace shows it otherwise, its last state has no end. */
static void forget(struct run *run, const struct chapter_event *death)
{
	struct state_span *own = find(run, death->thread);
	if (!own)
		return;
	if (state_of_span(&own->span) == STATE_BLOCKED && own->span.begin.key == run->key)
		run->opened--;
	else
		finish(run, own);
	state_remove(run->state, own);
}

static struct text name_row(const struct span_row *row)
{
	static const struct text names[] = { [STATE_RUNNING] = { "running", 7 },
					     [STATE_PREEMPTED] = { "runnable", 8 },
					     [STATE_WOKEN] = { "runnable", 8 },
					     [STATE_BLOCKED] = { "blocked", 7 } };
	return names[state_of_span(row->span)];
}

int64_t state_row_until(const struct schedule *schedule, const struct span_row *row)
{
	if (likely(row->outcome != SPAN_STILL_OPEN))
		return row->end_key;
	uint32_t trace = schedule->meanings->classes[row->span->begin.class].trace;
	int64_t until = INT64_MIN;
	vector_for_each(cpu, &schedule->cpus)
		until = cpu->trace == trace ? MAX(until, cpu->until) : until;
	return MIN(until, row->end_key);
}

struct text state_row_syscall(const struct span_row *row)
{
	const struct state_span *own = CONTAINER_OF(row->span, const struct state_span, span);
	return own->is_in_call && state_of_span(row->span) != STATE_RUNNING
		       ? syscall_name(row->run, own->call, row->span->thread, own->call_key)
		       : (struct text){ 0 };
}

static const struct span_column columns[] = {
	{ { "cpu", ROW_INT64 } },
	{ { "reason", ROW_TEXT } },
	{ { "waker_tid", ROW_INT64 } },
	{ { "syscall", ROW_TEXT } },
	{ { NULL } },
};

static void fill_row(const struct span_row *row, struct datum *own)
{
	const struct span *span = row->span;
	enum thread_state state = state_of_span(span);
	bool gets_cpu = state != STATE_BLOCKED && row->end && row->end->other == span->thread;
	own[0] = datum_id(state == STATE_RUNNING ? cpu_number(span->cpu)
			  : gets_cpu		 ? event_cpu(row->end)
						 : ID_NONE);
	own[1] = datum_text(text_of(state == STATE_PREEMPTED ? "preempted"
				    : state == STATE_WOKEN
					    ? "woken"
					    : wake_reason_name(reason_of_span(span))));
	own[2] = datum_tid(row->run->threads, span->waker, row->end_key);
	own[3] = datum_text(state_row_syscall(row));
}

const struct tracker states_tracker = {
	.name = "states",
	.version = STATES_VERSION,
	.columns = columns,
	.shown = NOT_SHOWN,
	.begins = STATE_BEGINNINGS,
	.ends = SWITCHES,
	.others = STATE_ACTIONS,
	.events = { [TRACER_LTTNG_KERNEL] = "sched_switch, sched_waking and sched_wakeup_new",
		    [TRACER_PERF] = "sched:*",
		    [TRACER_ZEPHYR] =
			    "thread_switched_in, thread_switched_out and thread_sched_ready" },
	.prescans = { &recorded_prescan, &compat_programs_prescan },
	.value_size = sizeof(struct state_span),
	.step = step,
	.forget = forget,
	.finish = finish,
	.name_row = name_row,
	.fill_row = fill_row,
};
