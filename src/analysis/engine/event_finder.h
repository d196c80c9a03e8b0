/* Events by their places: from the chapter at hand, or decoded again. Not thread-safe. */
#ifndef CTFFS_ENGINE_EVENT_FINDER_H
#define CTFFS_ENGINE_EVENT_FINDER_H

#include "engine/span.h"

/* Two events can be at hand at once, one in each of these. */
enum found_as { FOUND_FIRST, FOUND_LAST, FOUND_COUNT };

/* Set the first two members, and zero the rest. */
struct event_finder {
	const struct selection *selection; /* of all streams */
	const struct chapter_events *events; /* or NULL */
	struct error *error; /* the first; the owner may take it */

	struct found_event {
		struct event event;
		VECTOR(struct value) slots;
	} found[FOUND_COUNT];
	struct open_cursor *cursors[16]; /* by the low bits of a stream's rank */
};

void event_finder_deinit(struct event_finder *finder);

static ALWAYS_INLINE void event_place_set(struct event_place *ret,
					  const struct chapter_events *events,
					  const struct chapter_event *event)
{
	const struct event_packet *packet = event->packet;
	ret->key = event->key;
	ret->bit = packet->first_bit + event->bit;
	ret->clock_offset = event->clock - (uint64_t)event->key;
	ret->packet = packet->number;
	ret->stream = packet->stream;
	ret->class = event->class;
	ret->is_trusted = packet->is_trusted;
	ret->hint = (uint32_t)(event - events->list.items);
}

/* Each lasts until the next that is found @as the same. */
static inline struct event *event_finder_take(struct event_finder *finder,
					      const struct chapter_event *event, enum found_as as)
{
	struct found_event *found = &finder->found[as];
	if (event->body->layout)
		vector_reserve(&found->slots, event->body->layout->slot_count + 1);
	event_set_decoded(&found->event, event, found->slots.items);
	return &found->event;
}

/* NULL after an error. One that is decoded again lasts only until the next that is. */
struct event *event_finder_find(struct event_finder *finder, const struct event_place *place,
				enum found_as as);

#endif
