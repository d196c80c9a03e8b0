/*
 * Where packets have no whole timestamp, a damaged one at the edge of a packet would add a wrap to
 * all later packets. The walker sees one packet at a time, so the framer judges these.
 */
#ifndef CTFFS_TRACE_CARRIED_CLOCK_H
#define CTFFS_TRACE_CARRIED_CLOCK_H

#include "trace/walker.h"

/* What one packet hands to the next. */
struct carried_clock {
	uint64_t value;
	uint64_t last_step; /* to that, if a timestamp that may be damaged made it; else 0 */
};

/*
 * Corrects @packet if its first events go on from before the last timestamp of the packet before,
 * or from before its own. @walker is at its first event. Returns whether it moved @walker on.
 */
bool carried_clock_check(struct carried_clock carried, struct walker *walker,
			 struct packet *packet);

/* @walker has walked a packet to its end, and met no damage. */
struct carried_clock carried_clock_after(const struct walker *walker);

#endif
