#include "timeline/sequence.h"

void sequence_init(struct sequence *sequence, struct buffer *out)
{
	*sequence = (struct sequence){ out, .last_instant = UINT64_MAX };
	char *packet = proto_open(buffer_reserve(out, PACKET_ROOM), TRACE_PACKET);
	char *at = proto_number(packet, PACKET_SEQUENCE_ID, 1);
	at = proto_number(at, PACKET_SEQUENCE_FLAGS, INCREMENTAL_STATE_CLEARED);
	buffer_end_at(out, proto_close(packet, at));
}

void sequence_deinit(struct sequence *sequence)
{
	id_map_deinit(&sequence->iids);
}

uint32_t sequence_intern(struct sequence *sequence, enum interned_field field, struct text name)
{
	if (!name.length)
		name = text_of("(no name)");
	struct id_entry *entry = id_map_entry(
		&sequence->iids, (struct id_key){ field, hash_bytes(0, name.bytes, name.length) });
	if (likely(entry->value))
		return entry->value;
	uint32_t iid = (uint32_t)sequence->iids.count + 1;
	id_map_set(&sequence->iids, entry, iid);
	struct packet_frame frame;
	char *fields = proto_open(
		packet_open(&frame, sequence->out, 0, PACKET_INTERNED_DATA, PROTO_TEXT_ROOM),
		field);
	char *at = proto_text(proto_number(fields, INTERNED_IID, iid), INTERNED_TEXT, name);
	packet_close(&frame, sequence->out, proto_close(fields, at));
	return iid;
}

void sequence_put(struct sequence *sequence, const struct track_event *event)
{
	struct packet_frame frame;
	char *end = sequence_open(&frame, sequence, event, 0);
	sequence_close(&frame, sequence, event, end);
}
