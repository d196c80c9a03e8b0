/*
 * Where earlier segments stopped in each stream, so that a later one need not skip from the start
 * of a block. They only save work: segments have the same lines without them. Thread-safe.
 */
#ifndef CTFFS_VIEW_STREAM_STOPS_H
#define CTFFS_VIEW_STREAM_STOPS_H

#include "select/merge_pos.h"

/* What is known of one stream's lines from some cut on. */
struct stream_stop {
	struct resume_point resume; /* none is before this */
	int64_t next_key; /* none has an earlier one */
};

struct stream_stops *stream_stops_create(size_t stream_count);
void stream_stops_destroy(struct stream_stops *stops);
size_t stream_stops_memory(const struct stream_stops *stops);

void stream_stops_put(struct stream_stops *stops, size_t stream, const struct merge_pos *cut,
		      struct stream_stop stop);

/* For the lines that are from @cut on, and from @start on. */
struct stream_stop stream_stops_find(struct stream_stops *stops, size_t stream,
				     const struct merge_pos *cut, struct resume_point start);

#endif
