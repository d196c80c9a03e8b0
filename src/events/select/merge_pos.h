/*
 * The merged order of a selection's events: by key, then by stream, then by position in the stream.
 * A merge_pos is where an event stands in it, and also serves as a cut between the events before
 * it and the rest. No event need be there.
 */
#ifndef CTFFS_SELECT_MERGE_POS_H
#define CTFFS_SELECT_MERGE_POS_H

#include "trace/walker.h"

struct merge_pos {
	int64_t key;
	size_t stream; /* an index into a list of streams that is in order of rank */
	struct stream_pos at;
};

#define MERGE_POS_START ((struct merge_pos){ INT64_MIN })
#define MERGE_POS_END ((struct merge_pos){ INT64_MAX, SIZE_MAX })

static inline int merge_pos_compare(const struct merge_pos *a, const struct merge_pos *b)
{
	if (a->key != b->key)
		return COMPARE(a->key, b->key);
	return a->stream != b->stream ? COMPARE(a->stream, b->stream)
				      : stream_pos_compare(a->at, b->at);
}

#endif
