/* What the segments between each two hosts say about their clocks. Zeroed links are empty. */
#ifndef CTFFS_SYNC_LINKS_H
#define CTFFS_SYNC_LINKS_H

#include "base/id_map.h"
#include "base/varint.h"
#include "base/vector.h"

/* One segment's times, each by the clock of its own end. */
struct transit {
	int64_t sent, received;
};

/* The segments that one host sent to another. */
struct link {
	uint32_t sender, receiver;
	uint64_t matches, reversed;
	/*
	 * After links_reduce(), only the lower convex hull of their transits. A linear correction
	 * that puts these few in order puts all in order.
	 */
	VECTOR(struct transit) transits;
};

struct links {
	VECTOR(struct link) list;
	struct id_map by_hosts; /* to an index plus one */
};

void links_deinit(struct links *links);

void links_add(struct links *links, uint32_t sender, uint32_t receiver, struct transit transit);
void links_reduce(struct links *links);

/* NULL if no segment went that way. */
const struct link *links_find(const struct links *links, uint32_t sender, uint32_t receiver);

void links_encode(const struct links *links, struct buffer *out);
void links_decode(struct links *links, struct varint_reader *in);

#endif
