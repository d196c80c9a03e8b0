/*
 * Reads the packets that a cut is made from, and encodes their heads and events anew.
 * Not thread-safe.
 */
#ifndef CTFFS_CONVERT_CUT_SOURCE_H
#define CTFFS_CONVERT_CUT_SOURCE_H

#include "convert/cut_layout.h"
#include "convert/encoder.h"
#include "select/stream_cursor.h"

struct cut_source {
	const struct stream_index *stream_index;
	enum packet_form form;
	struct packet_reader packets;
	struct stream_cursor cursor;
	struct encoder encoder;

	/* After cut_source_load(). */
	uint32_t index;
	struct packet packet;
	struct cut_layout layout;
	struct head head;
	struct role_field roles[ROLE_COUNT]; /* in the head; no class where it has none */

	/* Private. */
	struct buffer head_bytes;
	struct decoder decoder;
	struct values header, context, event_header;
};

/* @whole has all events of the stream. */
void cut_source_init(struct cut_source *source, const struct selection *whole,
		     enum packet_form form);
void cut_source_deinit(struct cut_source *source);

/* Reads the head of the stream's packet @index, unless that is the one it has. */
struct error *cut_source_load(struct cut_source *source, uint32_t index);

/* Starts a packet with that head. A reader's clock is at @clock before it. */
void cut_source_put_head(struct cut_source *source, const struct replacements *replacements,
			 uint64_t clock);

/* The rest are about the cursor's event, which is in the loaded packet. */

/* What a reader makes of its header. */
struct reading {
	uint64_t clock; /* after the header */
	bool is_right; /* that is the event's time */
	bool is_slight_fall; /* its timestamp is so little below the last that it may not wrap */
};

/* The reader's clock is at @clock before it. */
struct reading cut_source_read_header(struct cut_source *source, uint64_t clock);

/* After cut_source_read_header(). */
void cut_source_put_event(struct cut_source *source);

/* The first value of the loaded packet's clock that is not before @time. */
uint64_t cut_source_cycles(const struct cut_source *source, wide_int time);

#endif
