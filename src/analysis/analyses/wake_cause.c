#include "analyses/wake_cause.h"

/* Those that are open on one CPU. It is no larger than a span, and so fits in any state. */
struct handlers {
	int64_t since; /* the key at which the outermost began */
	uint8_t count;
	uint8_t is_threaded; /* the outermost is the turn of an `irq/N-` thread */
	uint8_t reasons[14];
};

static bool begins_with(struct text name, const char *prefix)
{
	return name.length >= strlen(prefix) && memcmp(name.bytes, prefix, strlen(prefix)) == 0;
}

static struct text name_of_other(const struct run *run, const struct chapter_event *event)
{
	return identity_name(run->threads, thread_identity(run->threads, event->other, event->key));
}

static enum wake_reason reason_of_entry(const struct run *run, const struct chapter_event *event)
{
	static const uint8_t soft[] = { [1] = REASON_TIMER, REASON_NETWORK, REASON_NETWORK,
					REASON_DISK,	    REASON_DISK,    [8] = REASON_TIMER };
	if (event->action == EVENT_SOFTIRQ_ENTRY) {
		uint64_t number = (uint64_t)run_integer(run, ARG_NUMBER);
		return number < ARRAY_SIZE(soft) && soft[number] ? soft[number] : REASON_INTERRUPT;
	}
	struct text vector = run->meaning->word;
	return event->action == EVENT_TIMER_ENTRY ||
			       (vector.length && strstr(vector.bytes, "timer"))
		       ? REASON_TIMER
		       : REASON_INTERRUPT;
}

static void enter(struct run *run, enum wake_reason reason, bool is_threaded)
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
		open->reasons[open->count - 1] =
			event->action == EVENT_DISK_DONE ? REASON_DISK : REASON_NETWORK;
	} else if (open->count > open->is_threaded) {
		open->count--;
	}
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
	if (is_in_handler)
		return (struct wake_cause){ open->reasons[open->count - 1] };
	/* Only interrupts wake these, so whoever has the CPU is a bystander. */
	struct text woken = name_of_other(run, wake);
	if (begins_with(woken, "irq/") || begins_with(woken, "ksoftirqd/"))
		return (struct wake_cause){ REASON_INTERRUPT };
	if (!(wake->flags & EVENT_THREAD_IS_REAL) || wake->flags & EVENT_THREAD_IS_UNSURE)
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
