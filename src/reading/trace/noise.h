/* Noise may decode as a few events before it fails. Their times tell them from true ones. */
#ifndef CTFFS_TRACE_NOISE_H
#define CTFFS_TRACE_NOISE_H

#include "trace/walker.h"

/* So many may be noise. Those before them show the usual pace. */
#define SUSPECT_EVENTS 4
#define RECENT_EVENTS 32

/* A step in time stands out if it is this many times those around it. */
#define OUTLIER 16
/* No plausible step is as long, even if timestamps have 64 bits: three days at 1 GHz. */
#define STEP_MASK ((UINT64_C(1) << 48) - 1)

struct recent_event {
	uint64_t start; /* in bits */
	uint64_t clock; /* before it */
};

/* The last events of a walk within one packet. */
struct walk_end {
	struct recent_event events[2 * RECENT_EVENTS + 1]; /* and after them, where it ended */
	size_t count;
	size_t believed; /* of them: those before one whose time leaps */
	uint64_t pace; /* the longest step between those; 0 if they are too few to tell */
	int64_t first_time; /* of the whole walk, if it has events */
};

/* Takes all that a started @walker has. */
void walk_to_end(struct walker *walker, struct walk_end *ret);

/*
 * A true event comes after them, whose timestamp has the @mask bits of @clock. If one of them leaps
 * past that, it believes none from there on, and returns true.
 */
bool walk_end_disbelieve(struct walk_end *end, uint64_t clock, uint64_t mask);

#endif
