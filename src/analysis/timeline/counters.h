/*
 * Counter tracks. Each value is a span that lasts until the counter's next, in a table that only
 * the timeline has. So the engine also finds the values that hold as a window begins.
 */
#ifndef CTFFS_TIMELINE_COUNTERS_H
#define CTFFS_TIMELINE_COUNTERS_H

#include "engine/driver.h"
#include "timeline/numbering.h"
#include "timeline/sequence.h"

/* Appends those that have events. Their rows are named by their track. */
void counter_tables_find(struct span_tables *tables, struct engine *engine);

/* One part has its own. Set the first three members, and zero the rest. */
struct counters {
	const struct numbering *numbering;
	struct sequence *sequence;
	int64_t from; /* the window's first key */
	struct id_map described;
};

void counters_deinit(struct counters *counters);

/* Of the beginning of a row of one of those tables. */
void counters_put(struct counters *counters, const struct span_row *row);

#endif
