#include "system/wake_cause.h"

#include "system/recorded.h"

/* Those that are open on one CPU. It is no larger than a span, and so fits in any state. */
struct handlers {
	int64_t since; /* the key at which the outermost began */
	uint8_t count;
	uint8_t is_threaded; /* the outermost is the turn of an `irq/N-` thread */
	uint8_t reasons[14]; /* each with the flags below */
};

enum {
	REASON_MASK = 15,
	HANDLER_IS_SOFT = 16,
	HANDLER_IS_REMOTE = 32, /* another CPU asked for it, as to finish a wake of its own */
};

static bool begins_with(struct text name, const char *prefix)
{
	return name.length >= strlen(prefix) && memcmp(name.bytes, prefix, strlen(prefix)) == 0;
}

static struct text name_of_other(const struct run *run, const struct chapter_event *event)
{
	return identity_name(run->threads, thread_identity(run->threads, event->other, event->key));
}

static unsigned int reason_of_entry(struct run *run, const struct chapter_event *event)
{
	static const uint8_t soft[] = { [1] = REASON_TIMER, REASON_NETWORK, REASON_NETWORK,
					REASON_DISK,	    REASON_DISK,    [8] = REASON_TIMER };
	if (event->action == EVENT_SOFTIRQ_ENTRY) {
		uint64_t number = (uint64_t)run_integer(run, ARG_NUMBER);
		bool is_told = number < ARRAY_SIZE(soft) && soft[number];
		return HANDLER_IS_SOFT | (is_told ? soft[number] : REASON_INTERRUPT);
	}
	struct text vector = run->meaning->word;
	/* With sched_waking, no wake depends on the handler's name. */
	if (vector_is_from_cpu(vector) ||
	    (!run_records(run, BIT(EVENT_WAKING)) &&
	     handler_is_from_cpu(field_text(event, run->meaning->fields[ARG_NAME]))))
		return HANDLER_IS_REMOTE | REASON_INTERRUPT;
	return event->action == EVENT_TIMER_ENTRY ||
			       (vector.length && strstr(vector.bytes, "timer"))
		       ? REASON_TIMER
		       : REASON_INTERRUPT;
}

static void enter(struct run *run, unsigned int reason, bool is_threaded)
{
	struct handlers *open = state_obtain(run->state, key_of_cpu(run, SCOPE_OF_HANDLERS));
	if (!open->count)
		*open = (struct handlers){ run->key, 0, is_threaded };
	/* So many are open only if their exits are not recorded. */
	open->count += open->count < ARRAY_SIZE(open->reasons);
	open->reasons[open->count - 1] = (uint8_t)reason;
}

void wake_cause_step(struct run *run, const struct chapter_event *event)
{
	uint64_t action = BIT(event->action);
	if (action & (BIT(EVENT_IRQ_ENTRY) | BIT(EVENT_SOFTIRQ_ENTRY) | BIT(EVENT_TIMER_ENTRY))) {
		enter(run, reason_of_entry(run, event), false);
		return;
	}
	struct handlers *open = state_find(run->state, key_of_cpu(run, SCOPE_OF_HANDLERS));
	if (action & SWITCHES) {
		if (open)
			open->count = 0;
		if (unlikely(begins_with(name_of_other(run, event), "irq/")))
			enter(run, REASON_INTERRUPT, true);
	} else if (!open || !open->count) {
		return;
	} else if (action & (BIT(EVENT_DISK_DONE) | BIT(EVENT_PACKET_RECEIVED))) {
		uint8_t *top = &open->reasons[open->count - 1];
		*top = (*top & HANDLER_IS_SOFT) |
		       (event->action == EVENT_DISK_DONE ? REASON_DISK : REASON_NETWORK);
	} else if (open->count > open->is_threaded) {
		open->count--;
	}
}

/* Linux may leave the second half of a wake to the CPU that the thread will run on. */
static bool may_be_handed_over(struct run *run, const struct chapter_event *wake)
{
	if (wake->action != EVENT_WAKE)
		return false;
	int64_t target = run_integer(run, ARG_NUMBER);
	return target == ID_NONE || target == event_cpu(wake);
}

/*
 * @top is the innermost open handler, or 0. perf's own flags know of those that it did not record.
 */
static enum wake_reason reason_of_context(const struct run *run, unsigned int top, bool is_threaded)
{
	int64_t flags = run_integer(run, ARG_CONTEXT_FLAGS);
	if (flags == ID_NONE)
		return top & REASON_MASK;
	if (flags & CONTEXT_IS_HARD)
		return top && !(top & HANDLER_IS_SOFT) && !is_threaded ? top & REASON_MASK
								       : REASON_INTERRUPT;
	if (flags & CONTEXT_IS_SOFT)
		return top ? top & REASON_MASK : REASON_INTERRUPT;
	return is_threaded ? top & REASON_MASK : REASON_UNKNOWN;
}

struct wake_cause wake_cause_of(struct run *run, const struct chapter_event *wake)
{
	const struct handlers *open = state_find(run->state, key_of_cpu(run, SCOPE_OF_HANDLERS));
	bool is_in_handler = open && open->count;
	/* A loss may have hidden a handler's entry or its exit, until the next switch. */
	if (doubt_anywhere(run, INT64_MIN)) {
		int64_t since = is_in_handler ? open->since
				: wake->flags & EVENT_THREAD_IS_RUNNING
					? attribution_turn_began(run->chapter, wake)
					: INT64_MIN;
		if (gap_on_cpu(&run->table->gaps, run->trace, event_cpu(wake), since, run->key))
			return (struct wake_cause){ REASON_UNKNOWN };
	}
	unsigned int top = is_in_handler ? open->reasons[open->count - 1] : 0;
	if (may_be_handed_over(run, wake) &&
	    (top & HANDLER_IS_REMOTE || run_records(run, BIT(EVENT_WAKING))))
		return (struct wake_cause){ REASON_UNKNOWN };
	enum wake_reason reason =
		reason_of_context(run, top, is_in_handler && open->count == open->is_threaded);
	if (reason)
		return (struct wake_cause){ reason };
	/* Only interrupts wake these, so whoever has the CPU is a bystander. */
	struct text woken = name_of_other(run, wake);
	if (begins_with(woken, "irq/") || begins_with(woken, "ksoftirqd/"))
		return (struct wake_cause){ REASON_INTERRUPT };
	/* No thread wakes itself, and an idle one wakes none: the handler was not recorded. */
	if (!(wake->flags & EVENT_THREAD_IS_REAL) || wake->flags & EVENT_THREAD_IS_UNSURE ||
	    wake->thread == wake->other)
		return (struct wake_cause){ REASON_UNKNOWN };
	return (struct wake_cause){ REASON_THREAD, wake->thread };
}

const char *wake_reason_name(enum wake_reason reason)
{
	static const char *const names[] = {
		NULL, "thread", "timer", "disk", "network", "interrupt"
	};
	return names[reason];
}
