/*
 * One CPU's wakes in Perfetto's compact form, a column at a time. Only there does it read whether
 * an interrupt made a wake: it ignores the common_flags of an ordinary event. A zeroed one is
 * empty.
 */
#ifndef CTFFS_TIMELINE_COMPACT_WAKES_H
#define CTFFS_TIMELINE_COMPACT_WAKES_H

#include "timeline/perfetto.h"

#define COMPACT_COLUMN_COUNT (COMPACT_WAKING_COMMON_FLAGS - COMPACT_WAKING_TIMESTAMP + 1)

struct compact_wakes {
	size_t count;
	uint64_t last_timestamp;
	struct buffer names, columns[COMPACT_COLUMN_COUNT];
};

void compact_wakes_deinit(struct compact_wakes *wakes);

/* In order of time. */
void compact_wakes_add(struct compact_wakes *wakes, uint64_t timestamp, uint32_t tid,
		       struct text name, bool is_in_handler);

/* The room that the next needs. */
size_t compact_wakes_room(const struct compact_wakes *wakes);

/* Writes them, if there are any, as a field of a bundle. It is then empty. */
char *compact_wakes_take(struct compact_wakes *wakes, char *at);

#endif
