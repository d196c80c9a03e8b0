/* What each CPU's time went to, as rows that tile it and as their sums. */
#ifndef CTFFS_ANALYSES_CPU_TIME_H
#define CTFFS_ANALYSES_CPU_TIME_H

#include "engine/reducer.h"

enum cpu_use { USE_BUSY, USE_INTERRUPT, USE_IDLE, USE_UNKNOWN, USE_COUNT };

/* No table of spans/. A row's thread is the one that had the CPU, also during an interrupt. */
extern const struct tracker cpu_time_tracker;

struct cpu_stretch {
	uint32_t trace;
	enum cpu_use use;
	int64_t from, until; /* keys; it lasts their difference */
};

/* Of a row of that tracker, fresh or stored. */
struct cpu_stretch cpu_stretch_of(const struct schedule *schedule, const struct span_row *row);

#endif
