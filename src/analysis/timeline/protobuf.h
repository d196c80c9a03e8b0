/*
 * Protobuf's wire format. Each function writes at @at, in room that was reserved in a buffer, and
 * returns the new end.
 */
#ifndef CTFFS_TIMELINE_PROTOBUF_H
#define CTFFS_TIMELINE_PROTOBUF_H

#include <endian.h>

#include "meanings/meanings.h"
#include "rows/text_scan.h"

/* Longer text is cut. A screen shows no more, and the viewer keeps every string in memory. */
#define PROTO_MOST_TEXT 1024

/* Room for a tag and a number, or for what a message takes beyond its fields. */
#define PROTO_NUMBER_ROOM ((size_t)12)

/* Room for a string: a byte that is not UTF-8 becomes three. */
#define PROTO_TEXT_ROOM (2 * PROTO_NUMBER_ROOM + (size_t)3 * PROTO_MOST_TEXT)

enum wire_type { WIRE_VARINT, WIRE_FIXED64, WIRE_BYTES };

/* Spreads 56 bits over eight bytes without a loop, since lengths vary too much to predict. */
static ALWAYS_INLINE char *proto_any_varint(char *at, uint64_t value)
{
	uint64_t word = (value & 0xfffffff) | (value << 4 & 0x0fffffff00000000);
	word = (word & 0x00003fff00003fff) | (word << 2 & 0x3fff00003fff0000);
	word = (word & 0x007f007f007f007f) | (word << 1 & 0x7f007f007f007f00);
	unsigned int last = (63 - (unsigned int)__builtin_clzll(value | 1)) * 37 >> 8; /* over 7 */
	uint64_t before_last = last < 8 ? (UINT64_C(1) << 8 * last) - 1 : UINT64_MAX;
	word = htole64(word | (before_last & 0x8080808080808080));
	memcpy(at, &word, sizeof(word));
	at[8] = (char)(value >> 56);
	at[9] = 1;
	return at + last + 1;
}

static ALWAYS_INLINE char *proto_varint(char *at, uint64_t value)
{
	if (value >= 0x4000)
		return proto_any_varint(at, value);
	bool is_long = value >= 0x80;
	at[0] = (char)(value | is_long << 7);
	at[1] = (char)(value >> 7);
	return at + 1 + is_long;
}

static ALWAYS_INLINE char *proto_tag(char *at, unsigned int field, enum wire_type type)
{
	return proto_varint(at, field << 3 | type);
}

static ALWAYS_INLINE char *proto_number(char *at, unsigned int field, uint64_t value)
{
	return proto_varint(proto_tag(at, field, WIRE_VARINT), value);
}

char *proto_fixed64(char *at, unsigned int field, uint64_t value);
char *proto_double(char *at, unsigned int field, double value);

/* Starts a nested message, and returns where its fields go. It leaves one byte for the length. */
static ALWAYS_INLINE char *proto_open(char *at, unsigned int field)
{
	return proto_tag(at, field, WIRE_BYTES) + 1;
}

/* For proto_close(). */
char *proto_close_long(char *fields, const char *end);

/* Ends the message that lies from @fields to @end, which may move it. */
static ALWAYS_INLINE char *proto_close(char *fields, char *end)
{
	if (unlikely(end - fields >= 0x80))
		return proto_close_long(fields, end);
	fields[-1] = (char)(end - fields);
	return end;
}

/* For proto_text(). */
char *proto_repaired_text(char *at, unsigned int field, struct text text);

/* As UTF-8, and with an ellipsis after PROTO_MOST_TEXT bytes. */
static ALWAYS_INLINE char *proto_text(char *at, unsigned int field, struct text text)
{
	char *start = proto_open(at, field);
	if (unlikely(text.length > PROTO_MOST_TEXT ||
		     !text_has_none((const uint8_t *)text.bytes, text.length, start,
				    mark_non_ascii)))
		return proto_repaired_text(at, field, text);
	return proto_close(start, start + text.length);
}

#endif
