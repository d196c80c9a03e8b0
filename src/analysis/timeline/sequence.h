/*
 * The track events of one part. Each name is written once and then referred to by a number, its
 * iid. A part starts those afresh, so it needs nothing of the parts before it. Not thread-safe.
 */
#ifndef CTFFS_TIMELINE_SEQUENCE_H
#define CTFFS_TIMELINE_SEQUENCE_H

#include "base/id_map.h"
#include "timeline/perfetto.h"

struct sequence {
	struct buffer *out;
	struct id_map iids; /* by field and a hash of the name */
	uint64_t last_instant;
};

struct track_event {
	enum track_event_type type;
	uint64_t timestamp, track;
	uint32_t name, category; /* iids, or 0. An end must have neither, or it closes nothing */
	uint32_t flag; /* the iid of an argument that is true; or 0 */
	uint32_t text_name; /* the iid of an argument that is @text; or 0 */
	struct text text;
};

void sequence_init(struct sequence *sequence, struct buffer *out);
void sequence_deinit(struct sequence *sequence);

uint32_t sequence_intern(struct sequence *sequence, enum interned_field field, struct text name);

/* Without further arguments. */
void sequence_put(struct sequence *sequence, const struct track_event *event);

/* Returns where the fields of an argument go, for proto_close(), and moves @at past its name. */
static ALWAYS_INLINE char *annotation_open(char **at, uint32_t name)
{
	char *fields = proto_open(*at, TRACK_EVENT_ANNOTATION);
	*at = proto_number(fields, ANNOTATION_NAME_IID, name);
	return fields;
}

/*
 * Instants of one time nest in each other, and the 256th is dropped silently. So all but the first
 * are slices of no length, which look the same and lie side by side.
 */
static ALWAYS_INLINE bool sequence_repeats(const struct sequence *sequence,
					   const struct track_event *event)
{
	return (event->type == INSTANT) & (event->timestamp == sequence->last_instant);
}

/* Returns where the arguments of @event go, with @room for them. Intern nothing meanwhile. */
static ALWAYS_INLINE char *sequence_open(struct packet_frame *frame, struct sequence *sequence,
					 const struct track_event *event, size_t room)
{
	char *at = packet_open(frame, sequence->out, event->timestamp, PACKET_TRACK_EVENT,
			       room + PROTO_TEXT_ROOM);
	at = proto_number(at, TRACK_EVENT_TYPE,
			  sequence_repeats(sequence, event) ? SLICE_BEGIN : event->type);
	at = proto_number(at, TRACK_EVENT_TRACK_UUID, event->track);
	if (event->name)
		at = proto_number(at, TRACK_EVENT_NAME_IID, event->name);
	if (event->category)
		at = proto_number(at, TRACK_EVENT_CATEGORY_IID, event->category);
	if (unlikely(event->flag)) {
		char *fields = annotation_open(&at, event->flag);
		at = proto_close(fields, proto_number(at, ANNOTATION_BOOL, true));
	}
	if (event->text_name) {
		char *fields = annotation_open(&at, event->text_name);
		at = proto_close(fields, proto_text(at, ANNOTATION_STRING, event->text));
	}
	return at;
}

static ALWAYS_INLINE void sequence_close(const struct packet_frame *frame,
					 struct sequence *sequence, const struct track_event *event,
					 char *end)
{
	packet_close(frame, sequence->out, end);
	if (unlikely(sequence_repeats(sequence, event)))
		sequence_put(sequence,
			     &(struct track_event){ SLICE_END, event->timestamp, event->track });
	if (event->type == INSTANT)
		sequence->last_instant = event->timestamp;
}

#endif
