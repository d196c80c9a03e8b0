/* A decoded event, as formats and filters take it. */
#ifndef CTFFS_EVENT_EVENT_H
#define CTFFS_EVENT_EVENT_H

#include "decode/decoder.h"

struct event {
	uint32_t class; /* in the catalog */
	int64_t time; /* or TIME_NONE */
	/*
	 * Most bodies are plain: one run of fields at fixed offsets. Their values are read straight
	 * from @bytes, and the slots are loaded only if someone asks: use event_slots(). For other
	 * bodies @bytes is NULL.
	 */
	const uint8_t *bytes;
	const struct field_run *unloaded;
	struct value *slots;

	const struct value *packet_slots;
	/* Changes whenever @packet_slots do. */
	uint64_t packet_serial;
};

static inline const struct value *event_slots(struct event *event)
{
	if (event->unloaded)
		field_run_load(event->unloaded, event->bytes, event->slots);
	event->unloaded = NULL;
	return event->slots;
}

/* An event of a batch. */
struct event_ref {
	int64_t time;
	const uint8_t *bytes; /* as an event's */
	union {
		const struct field_run *run; /* with @bytes */
		struct {
			uint32_t slot; /* where its values are, among the batch's */
			uint32_t weight; /* of its arrays */
		};
	};
	uint32_t class;
	/* For resuming from it: its length and address in bytes, and the clock before it. */
	uint32_t size;
	uintptr_t address;
	uint64_t clock;
};

/* Events that follow one another in a packet, and whose time does not run backwards. */
struct batch {
	const struct event_ref *first, *end;
	struct value *slots;
};

/* Makes @event, which is in the same packet, the one that @ref stands for in a batch of @slots. */
static ALWAYS_INLINE void event_set_ref(struct event *event, const struct event_ref *ref,
					struct value *slots)
{
	event->class = ref->class;
	event->time = ref->time;
	event->bytes = ref->bytes;
	event->slots = slots + (ref->bytes ? 0 : ref->slot);
	event->unloaded = ref->bytes ? ref->run : NULL;
}

static inline size_t batch_size(struct batch batch)
{
	return (size_t)(batch.end - batch.first);
}

/* These two shorten a batch. Mostly it stays whole, so the last event is tried first. */

static inline struct batch batch_through_time(struct batch batch, int64_t last)
{
	if (batch.first != batch.end && batch.end[-1].time > last)
		batch.end = batch.first +
			    PARTITION_POINT(i, 0, batch_size(batch), batch.first[i].time <= last);
	return batch;
}

static inline struct batch batch_before_address(struct batch batch, uintptr_t limit)
{
	if (batch.first != batch.end && batch.end[-1].address >= limit)
		batch.end = batch.first + PARTITION_POINT(i, 0, batch_size(batch),
							  batch.first[i].address < limit);
	return batch;
}

/* Where a template or a length program finds the values of fields. */
struct value_source {
	const struct value *slots, *frame;
	/* If @direct, values come from @bytes. It is a constant wherever this is inlined. */
	bool direct;
	const uint8_t *bytes;
};

static ALWAYS_INLINE struct value_source source_of_bytes(const uint8_t *bytes)
{
	return (struct value_source){ .direct = true, .bytes = bytes };
}

static ALWAYS_INLINE struct value_source source_of_slots(const struct value *slots)
{
	return (struct value_source){ slots, slots };
}

static ALWAYS_INLINE uint64_t source_number(struct value_source source, const struct load *load)
{
	return source.direct ? load_number(load, source.bytes) : source.frame[load->slot].number;
}

static ALWAYS_INLINE struct value source_slice(struct value_source source, const struct load *load)
{
	return source.direct ? load_slice(load, source.bytes) : source.frame[load->slot];
}

/* A value of any class, and the slots that hold its parts, if it has any. */
struct field_value {
	struct value value;
	const struct value *slots, *frame;
};

static ALWAYS_INLINE struct field_value source_value(struct value_source source,
						     const struct load *load)
{
	return (struct field_value){ source.direct ? load_value(load, source.bytes)
						   : source.frame[load->slot],
				     source.slots, source.frame };
}

#endif
