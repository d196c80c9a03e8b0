/*
 * A CPU's time is cut at each switch, and where its outermost interrupt handler begins and ends. A
 * row is doubtful if it overlaps a gap or if its end does not fit. A thread's time before and after
 * the gaps is no less sure for that, and gets rows of its own.
 */
#include "analyses/cpu_time.h"

/* In span.flags. */
enum {
	SPAN_IS_INTERRUPT = 1 << 16,
	SPAN_ENDS_EARLY = 1 << 17, /* at the key in span.nested_ns */
};

struct cpu_time {
	struct span span;
	uint32_t handlers; /* that are open */
	uint32_t may_be_in_handler; /* whose entry a gap has hidden */
};

/* The first row of a CPU is from the start of time. */
static NOINLINE struct cpu_time *add_cpu(struct run *run, struct state_key key)
{
	const struct schedule *schedule = run->engine->schedule;
	uint32_t found = schedule_find_cpu(schedule, run->trace, event_cpu(run->event));
	const struct cpu *cpu = found ? &schedule->cpus.items[found - 1] : NULL;
	struct cpu_time *own = state_add(run->state, key);
	span_start(run, &own->span);
	own->span.begin.key = INT64_MIN;
	own->span.lag = 0;
	own->span.thread = cpu && cpu->implied.count && cpu->implied.items->key == INT64_MIN
				   ? cpu->implied.items->thread
				   : THREAD_NONE;
	run_begin(run, &own->span);
	return own;
}

static void report_part(struct run *run, struct span part, int64_t from, int64_t until, bool doubt)
{
	part.begin.key = from;
	part.nested_ns = until;
	part.flags |= SPAN_ENDS_EARLY;
	if (run->sink)
		run_report(run, &part, run->event ? SPAN_ENDED : SPAN_STILL_OPEN, doubt);
}

/* Who has run since the last gap with no handler open, if the event at hand shows that. */
static uint32_t thread_after_gaps(const struct run *run)
{
	const struct chapter_event *event = run->event;
	return event && (event->action == EVENT_SWITCH || event->action == EVENT_SWITCH_OUT ||
			 (event->action == EVENT_SOFTIRQ_ENTRY &&
			  event->flags & EVENT_THREAD_IS_RUNNING))
		       ? event->thread
		       : THREAD_NONE;
}

static NOINLINE void end_over_gaps(struct run *run, const struct cpu_time *own)
{
	struct span span = own->span;
	int64_t begin = span.begin.key, from = begin, until = run->key;
	gap_bounds_on_cpu(&run->table->gaps, span_trace(run, &span), cpu_number(span.cpu), &from,
			  &until);
	/* The gap between two switches that disagree lacks only their own keys. */
	if (from <= saturating_add(begin, 1) || own->handlers || own->may_be_in_handler)
		from = begin;
	if (until >= saturating_add(run->key, -1))
		until = run->key;
	run->opened--;
	if (begin < from)
		report_part(run, span, begin, from, false);
	report_part(run, span, from, until, true);
	span.thread = thread_after_gaps(run);
	span.flags = 0;
	if (until < run->key)
		report_part(run, span, until, run->key, !span.thread);
}

/* Ends the row, and begins the next in the same thread. */
static ALWAYS_INLINE void cut(struct run *run, struct cpu_time *own, bool fits, uint32_t flags)
{
	uint32_t thread = own->span.thread;
	if (unlikely(doubt_on_cpu(run, &own->span))) {
		end_over_gaps(run, own);
		own->may_be_in_handler = true;
		thread = run->event->flags & EVENT_THREAD_IS_RUNNING ? run->event->thread
								     : THREAD_NONE;
	} else {
		bool may_hide_handler = own->may_be_in_handler &&
					run->event->action != EVENT_SOFTIRQ_ENTRY &&
					!action_is_switch(run->event->action) &&
					!(own->span.flags & SPAN_IS_INTERRUPT);
		run_end(run, &own->span, !fits || may_hide_handler);
	}
	span_start(run, &own->span);
	own->span.thread = thread;
	own->span.flags = flags;
	run_begin(run, &own->span);
}

static void step(struct run *run, const struct chapter_event *event)
{
	struct state_key key = key_of_cpu(run, 0);
	struct cpu_time *own = state_find(run->state, key);
	if (unlikely(!own))
		own = add_cpu(run, key);
	/* A gap may have taken the exits of the handlers that are open. */
	if (unlikely(doubt_on_cpu(run, &own->span)) && own->handlers) {
		own->handlers = 0;
		own->may_be_in_handler = true;
	}
	if (action_is_switch(event->action)) {
		cut(run, own, !own->handlers, 0);
		own->span.thread = event->other;
		own->handlers = own->may_be_in_handler = 0;
	} else if (event->action == EVENT_IRQ_EXIT || event->action == EVENT_SOFTIRQ_EXIT) {
		if (own->handlers <= 1)
			cut(run, own, own->handlers, 0);
		own->handlers -= own->handlers > 0;
	} else if (!own->handlers || event->action == EVENT_SOFTIRQ_ENTRY) {
		/* A soft interrupt is within no other, so any open one has lost its exit. */
		cut(run, own, !own->handlers, SPAN_IS_INTERRUPT);
		own->handlers = 1;
		own->may_be_in_handler &= event->action != EVENT_SOFTIRQ_ENTRY;
	} else {
		own->handlers++;
	}
}

static void finish(struct run *run, void *value)
{
	const struct cpu_time *own = value;
	if (doubt_on_cpu(run, &own->span))
		end_over_gaps(run, own);
	else
		run_abandon(run, &own->span, own->may_be_in_handler);
}

static struct text name_row(const struct span_row *row)
{
	(void)row;
	return (struct text){ 0 };
}

const struct tracker cpu_time_tracker = {
	.name = "cpu-time",
	.version = 3,
	.begins = BIT(EVENT_SWITCH) | BIT(EVENT_SWITCH_IN),
	.ends = SWITCHES,
	.others = BIT(EVENT_IRQ_ENTRY) | BIT(EVENT_IRQ_EXIT) | BIT(EVENT_SOFTIRQ_ENTRY) |
		  BIT(EVENT_SOFTIRQ_EXIT),
	.events = SWITCH_EVENTS,
	.value_size = sizeof(struct cpu_time),
	.step = step,
	.finish = finish,
	.name_row = name_row,
};

static enum cpu_use use_of(const struct schedule *schedule, uint32_t trace, const struct span *span)
{
	const struct thread_table *threads = &schedule->threads;
	if (span->flags & SPAN_IS_INTERRUPT)
		return USE_INTERRUPT;
	if (!thread_is_real(threads, span->thread))
		return thread_is_known(threads, span->thread) ? USE_IDLE : USE_UNKNOWN;
	if (schedule->meanings->traces[trace].origin.tracer != TRACER_ZEPHYR)
		return USE_BUSY;
	const struct thread_identity *identity =
		thread_identity(threads, span->thread, span->begin.key);
	return is_zephyr_idle_thread(identity_name(threads, identity)) ? USE_IDLE : USE_BUSY;
}

struct cpu_stretch cpu_stretch_of(const struct schedule *schedule, const struct span_row *row)
{
	const struct span *span = row->span;
	uint32_t trace = schedule->meanings->classes[span->begin.class].trace;
	struct cpu_stretch stretch = {
		trace, row->is_doubtful ? USE_UNKNOWN : use_of(schedule, trace, span),
		span->begin.key, span->flags & SPAN_ENDS_EARLY ? span->nested_ns : row->end_key
	};
	if (likely(row->outcome == SPAN_ENDED && stretch.from != INT64_MIN))
		return stretch;
	/* The first and the last count as far as the CPU was traced. */
	uint32_t found = schedule_find_cpu(schedule, trace, cpu_number(span->cpu));
	if (!found) {
		stretch.use = USE_UNKNOWN;
		return stretch;
	}
	stretch.from = MAX(stretch.from, schedule->cpus.items[found - 1].from);
	stretch.until = MIN(stretch.until, schedule->cpus.items[found - 1].until);
	return stretch;
}
