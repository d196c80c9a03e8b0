/* Why a thread is woken: by the innermost handler open on the waker's CPU, or its thread. */
#ifndef CTFFS_SYSTEM_WAKE_CAUSE_H
#define CTFFS_SYSTEM_WAKE_CAUSE_H

#include "engine/run.h"

enum wake_reason {
	REASON_UNKNOWN,
	REASON_THREAD,
	REASON_TIMER,
	REASON_DISK,
	REASON_NETWORK,
	REASON_INTERRUPT,
};

struct wake_cause {
	uint32_t reason;
	uint32_t waker; /* only for REASON_THREAD */
};

/*
 * A tracker that asks for causes takes these actions and recorded_prescan too, and leaves this
 * scope of its state.
 */
#define HANDLER_ACTIONS \
	(BIT(EVENT_IRQ_ENTRY) | BIT(EVENT_IRQ_EXIT) | BIT(EVENT_SOFTIRQ_ENTRY) | \
	 BIT(EVENT_SOFTIRQ_EXIT) | BIT(EVENT_TIMER_ENTRY) | BIT(EVENT_TIMER_EXIT) | \
	 BIT(EVENT_DISK_DONE) | BIT(EVENT_PACKET_RECEIVED))
#define SCOPE_OF_HANDLERS UINT32_MAX

/* For each event of those actions, and each switch. */
void wake_cause_step(struct run *run, const struct chapter_event *event);

/* Of the wake at hand. */
struct wake_cause wake_cause_of(struct run *run, const struct chapter_event *wake);

/* NULL for REASON_UNKNOWN. */
const char *wake_reason_name(enum wake_reason reason);

#endif
