/* spans/allocations, for the summary and the counter that add it up. */
#ifndef CTFFS_ANALYSES_ALLOCATIONS_H
#define CTFFS_ANALYSES_ALLOCATIONS_H

#include "engine/tracker.h"

/* Its own columns. */
enum { ALLOCATION_ADDRESS, ALLOCATION_BYTES, ALLOCATION_SOURCE, ALLOCATION_COLUMN_COUNT };

extern const struct tracker allocations_tracker;

/* The bytes that each process has allocated, as a counter of the timeline. */
extern const struct tracker heap_bytes_tracker;

#endif
