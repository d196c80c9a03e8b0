/*
 * Whether each trace has switches, wakes and interrupts. Its metadata may declare more: Zephyr's
 * has every event, whatever was switched on.
 */
#ifndef CTFFS_SYSTEM_RECORDED_H
#define CTFFS_SYSTEM_RECORDED_H

#include "engine/run.h"

/* Its facts are a uint64_t for each trace, with the BIT() of each such action. */
extern const struct prescan recorded_prescan;

/* Whether @trace has any of @actions, which are BIT()s. The tracker needs that prescan. */
static inline bool trace_records(struct run *run, uint32_t trace, uint64_t actions)
{
	const uint64_t *recorded = run_facts(run, &recorded_prescan, NULL);
	return recorded[trace] & actions;
}

/* The same of the trace at hand. */
static inline bool run_records(struct run *run, uint64_t actions)
{
	return trace_records(run, run->trace, actions);
}

#endif
