/*
 * What a walker finds out with a second one, in walker_wraps.c. It holds the wraps of a packet's
 * narrow timestamps against later whole times: a whole timestamp in an event, the packet's end, or
 * the next packet's first time. Each answer takes a walk of the packet, so it is remembered. A
 * failure to read goes to walker->input.
 */
#ifndef CTFFS_TRACE_WALKER_PRIVATE_H
#define CTFFS_TRACE_WALKER_PRIVATE_H

#include "trace/walker.h"

/*
 * Whether the packet's range, or else the next packet, shows that every fall in it is a wrap, such
 * as the one to @clock. Events may be @slack cycles past the range.
 */
bool walker_confirms_wrap(struct walker *walker, uint64_t clock, uint64_t slack);

/* Whether later times show that the timestamp of the event at @bit adds a wrap too many. */
bool walker_adds_wrap(struct walker *walker, uint64_t bit);

#endif
