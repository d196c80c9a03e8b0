/*
 * A tracepoint writes to each of its channels in turn. So an event is a repeat if the last of its
 * name on its CPU has the same payload, was just now, and has not come from its channel yet.
 */
#include "threads/repeats.h"

#include "base/delta.h"

/* An interrupt may come between the two. */
#define MOST_DELAY_NS 1000000

struct last_event {
	struct id_key id;
	uint64_t payload; /* a hash */
	int64_t key;
	uint64_t channels; /* a bit for each stream class that has had it */
};

void repeats_deinit(struct repeats *repeats)
{
	free(repeats->list.items);
	id_map_deinit(&repeats->indexes);
}

static uint64_t hash_payload(const struct chapter_event *event, const struct field_class *payload)
{
	uint64_t hash = 0;
	for (size_t i = 0; payload && i < payload->member_count; i++) {
		const struct field_class *field = payload->members[i].class;
		if (field_is_fixed(field))
			hash = hash_u64(hash, (uint64_t)field_integer(event, field));
		else if (field->type == FIELD_STRING)
			hash = hash_u64(hash, text_hash(field_text(event, field)));
	}
	return hash;
}

static struct last_event *obtain(struct repeats *repeats, struct id_key id)
{
	struct id_entry *entry = id_map_entry(&repeats->indexes, id);
	if (!entry->value) {
		vector_push(&repeats->list, (struct last_event){ id, .channels = UINT64_MAX });
		id_map_set(&repeats->indexes, entry, (uint32_t)repeats->list.count);
	}
	return &repeats->list.items[entry->value - 1];
}

bool repeats_add(struct repeats *repeats, const struct meanings *meanings,
		 const struct chapter_event *event)
{
	const struct catalog_class *class = &meanings->catalog->classes[event->class];
	uint64_t trace = meanings->classes[event->class].trace;
	struct last_event *last =
		obtain(repeats, (struct id_key){ trace << 32 | event->cpu, class->table->index });
	uint64_t payload = hash_payload(event, class->event->payload);
	uint64_t channel = BIT(class->event->stream->id % 64);
	if (last->payload == payload && !(last->channels & channel) &&
	    (wide_int)event->key - last->key <= MOST_DELAY_NS) {
		last->channels |= channel;
		return true;
	}
	*last = (struct last_event){ last->id, payload, event->key, channel };
	return false;
}

void repeats_encode(const struct repeats *repeats, struct buffer *out)
{
	delta_put_vector(out, &repeats->list);
}

void repeats_decode(struct repeats *repeats, struct varint_reader *in)
{
	AUTO_VECTOR(struct last_event) list = { 0 };
	delta_get_vector(in, &list);
	vector_for_each(last, &list)
		*obtain(repeats, last->id) = *last;
}
