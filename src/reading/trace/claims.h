/*
 * Which streams the packets of a file say they are of. Most files have one. A capture from a
 * processor with several cores may have the packets of several, in any order.
 */
#ifndef CTFFS_TRACE_CLAIMS_H
#define CTFFS_TRACE_CLAIMS_H

#include "trace/framer.h"

struct claim {
	uint64_t class_id, id;
	bool has_id;
	int64_t begin; /* of its first packet in the file */
};

/* In the order of their first packets. */
struct claims {
	VECTOR(struct claim) list;
	/* Where the file's first packets end, and the size of the last; 0 unless all make one
	 * claim. */
	uint64_t agreed_offset, agreed_size;
};

DEFINE_VECTOR_DEINIT(claims, list);

/* Reads the file of a new @framer, one of @file_count in its directory, as far as that takes. */
void claims_find(struct claims *claims, struct framer *framer, size_t file_count);

/* Whether the last packets of a new @framer's file are like the first, as @claims have those. */
bool claims_hold_to_end(const struct claims *claims, struct framer *framer);

/* The index of the claim that a packet with @head makes; the count if it is none of them. */
size_t claims_index(const struct claims *claims, const struct head *head);

/* LTTng may close a stream with an empty packet whose id is all ones. */
static inline bool head_makes_claim(const struct head *head)
{
	return head->stream_id != UINT64_MAX || !head_is_whole_content(head);
}

#endif
