/* spans/allocations, for the summary that adds it up. */
#ifndef CTFFS_ANALYSES_ALLOCATIONS_H
#define CTFFS_ANALYSES_ALLOCATIONS_H

#include "engine/tracker.h"

/* Its own columns. */
enum { ALLOCATION_ADDRESS, ALLOCATION_BYTES, ALLOCATION_SOURCE, ALLOCATION_COLUMN_COUNT };

extern const struct tracker allocations_tracker;

#endif
