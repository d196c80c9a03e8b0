/* Packets: what we keep of each, and the reading of their header and context. */
#ifndef CTFFS_TRACE_PACKET_H
#define CTFFS_TRACE_PACKET_H

#include "base/codec.h"
#include "decode/decoder.h"
#include "event/time.h"
#include "trace/schema.h"

/* Events in a row, in a stream without packets that resumes after damage. See resync.h. */
struct stretch {
	uint64_t start, end; /* in bits; they rise from one stretch to the next */
	uint64_t origin; /* the offset in the file that its bit 0 would have */
	uint64_t clock; /* before its first event */
	int64_t first_time;
	/* Events that start outside these bits may hold damaged bytes. */
	uint64_t sure_start, sure_end;
	bool follows_text; /* and nothing else, so no event is missing before it */
};

struct stretches {
	VECTOR(struct stretch) list;
};

struct packet {
	struct file *file;
	const struct stream_class *class;
	const struct stretches *stretches; /* NULL if its content is in one piece */
	uint64_t offset;
	uint64_t size; /* the bytes that are there */
	uint64_t content_bits; /* as declared: more than is there, if it was cut */
	uint64_t clock; /* before its context is read */
	uint64_t sequence, discarded;
	/* Its own range, repaired for known tracer faults. TIME_NONE where it gives none. */
	int64_t begin, end;
	int64_t first_time; /* if has_events */
	/* No event's sort key is below this, nor above the next packet's min_key. See walker.h. */
	int64_t min_key;
	uint32_t head_size; /* bytes that the header and context touch */
	uint8_t sequence_bits, discarded_bits; /* 0 if it has no such counter */
	bool has_events;
	bool packed; /* compressed, or with a checksum */
	/* Damage there in its file may have cost events. */
	bool gap_before, gap_after;
	bool has_damaged_begin; /* it begins at @clock instead */
};

static inline bool packet_has_sound_range(const struct packet *packet)
{
	return packet->begin != TIME_NONE && packet->end >= packet->begin;
}

/* What marks a packet as one trace's. */
struct signature {
	uint64_t magic; /* PACKET_MAGIC if the header has none */
	bool has_uuid;
	uint8_t uuid[UUID_SIZE];
};

struct signature signature_declared(const struct schema *schema);
bool signature_matches(const struct signature *found, const struct signature *expected);

/* Appends how @found differs. */
void signature_explain(const struct signature *found, const struct signature *expected,
		       struct buffer *out);

uint64_t signature_hash(const struct signature *signature);

/* A packet's head is its header and context. This is one, decoded. */
struct head {
	/* Set once the header is decoded, even if what follows is short or bad. */
	bool has_signature;
	struct signature signature;

	const struct stream_code *code;
	uint64_t bits;
	uint64_t variable_weight; /* of its strings and arrays */
	bool has_stream_id, has_total, has_content;
	uint64_t stream_id;
	uint64_t total_bits, content_bits; /* each stands in for the other; 0 with neither */
	int64_t begin, end;
	uint64_t begin_clock; /* after the head */
	uint64_t end_clock; /* if there is an @end */
	bool has_wide_begin;
	bool has_wide_end; /* so the packet cannot last longer than it says */
	struct storage storage; /* points into the bytes */
};

enum head_status { HEAD_GOOD, HEAD_SHORT, HEAD_BAD };

/*
 * Decodes the start of a packet from @size bytes, going on from decoder->clock. Leaves the context
 * in decoder->values and the roles in the decoder. HEAD_BAD is explained in @why, if not NULL.
 * The signature is the caller's to judge.
 */
enum head_status head_decode(struct decoder *decoder, const struct schema *schema,
			     const uint8_t *bytes, size_t size, struct head *ret,
			     struct buffer *why);

/* After head_decode(), for a packet that has a damaged begin: goes on from @clock instead. */
void head_replace_begin(struct head *head, struct decoder *decoder, uint64_t clock);

/* The packet with which LTTng closes a stream is so, and may lack its UUID or its stream's id. */
static inline bool head_is_whole_content(const struct head *head)
{
	return head->content_bits == head->bits;
}

/* What the context adds to the weight of each event in the packet; see LIMIT_EVENT_WEIGHT. */
uint64_t head_weight(const struct head *head);

/* Makes @decoder fit for @schema; it starts out zeroed. Free decoder->registers. */
void decoder_prepare(struct decoder *decoder, const struct schema *schema);

/* Moves past an event's header. Returns the mask of its timestamp; 0 if none could be read. */
uint64_t header_skip_stamp(struct decoder *decoder, const struct stream_code *stream);

/* Moves past one event. FAULT_NO_OPTION also stands for an unknown class, and for no bits. */
enum fault event_skip(struct decoder *decoder, const struct stream_code *stream);

/* The clock's bits that a field of the class @stamp can hold. */
static inline uint64_t stamp_mask(const struct field_class *stamp)
{
	return field_is_fixed(stamp) ? low_mask(stamp->bits) : UINT64_MAX;
}

/* A step is slight if it is less than this part of the timestamp's range. */
#define SLIGHT_STEP 256
/* With fewer bits, a timestamp often falls that little by wrapping. */
#define SLIGHT_FALL_BITS 16

/* By how much a narrow @stamp falls slightly, taking the clock from @before to @after; or 0. */
static inline uint64_t stamp_slight_fall(const struct field_class *stamp, uint64_t before,
					 uint64_t after)
{
	uint64_t mask = stamp_mask(stamp), fall = (before - after) & mask;
	bool is_narrow = mask >= low_mask(SLIGHT_FALL_BITS) && mask != UINT64_MAX;
	return is_narrow && fall <= MIN(mask / SLIGHT_STEP, before) ? fall : 0;
}

/* TIME_NONE without a @clock; else within TIME_FIRST and TIME_LAST. */
int64_t time_of(const struct clock_class *clock, uint64_t cycles);

#endif
