/* Finds the segments that were sent once and received once, in all of a selection. */
#ifndef CTFFS_SYNC_MATCHING_H
#define CTFFS_SYNC_MATCHING_H

#include "meanings/segments.h"
#include "select/selection.h"

/* An event that sends or receives a segment. */
struct segment_event {
	struct segment_id id;
	uint32_t stream : 31; /* its rank */
	uint32_t is_received : 1;
	int64_t time;
};

/* For qsort() and bsearch(): by identity. */
int segment_event_compare(const void *a, const void *b);

struct match_sink {
	void (*add)(void *arg, const struct segment_event *sent,
		    const struct segment_event *received);
	/* After each batch of matches, which is of bounded size. */
	void (*end_batch)(void *arg);
	void *arg;
};

/* The error for going past LIMIT_SEGMENT_EVENTS. */
struct error *too_many_segment_events(void);

/*
 * @selection has all streams. Matches come on the calling thread. It can be interrupted, and fails
 * with EFBIG past LIMIT_SEGMENT_EVENTS.
 */
struct error *match_segments(struct selection *selection, const struct segment_classes *classes,
			     const struct match_sink *sink);

#endif
