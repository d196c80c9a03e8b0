/* Which events send or receive a TCP segment, and which segment. Needs only metadata. Immutable. */
#ifndef CTFFS_MEANINGS_SEGMENTS_H
#define CTFFS_MEANINGS_SEGMENTS_H

#include "event/catalog.h"
#include "event/event.h"

enum segment_direction { SEGMENT_NONE, SEGMENT_SENT, SEGMENT_RECEIVED };

/* What both ends record of a segment. */
struct segment_id {
	uint32_t seq, ack_seq, flags;
};

struct segment_classes {
	uint8_t *directions; /* by catalog class: an enum segment_direction */
	bool has_both; /* some class sends, and some class receives */

	/* Private. */
	const struct tcp_header **headers; /* by catalog class: a list */
	struct arena arena;
};

void segment_classes_init(struct segment_classes *classes, const struct catalog *catalog);
void segment_classes_deinit(struct segment_classes *classes);

/* False if @event has no segment: its class has no direction, or its packet is not TCP. */
bool segment_of_event(const struct segment_classes *classes, struct event *event,
		      struct segment_id *ret);

static inline int segment_id_compare(const struct segment_id *a, const struct segment_id *b)
{
	if (a->seq != b->seq)
		return COMPARE(a->seq, b->seq);
	return a->ack_seq != b->ack_seq ? COMPARE(a->ack_seq, b->ack_seq)
					: COMPARE(a->flags, b->flags);
}

#endif
