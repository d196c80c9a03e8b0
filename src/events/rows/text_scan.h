/* Copies and tests text that has no slack after it, 16 bytes at a time and without a call. */
#ifndef CTFFS_ROWS_TEXT_SCAN_H
#define CTFFS_ROWS_TEXT_SCAN_H

#include "base/util.h"

typedef int8_t byte_vector __attribute__((vector_size(16)));
typedef uint64_t word_vector __attribute__((vector_size(16)));

/* Each of the @size bytes, 1 to 16, at least once, and no others. Copies them to @to, if any. */
static ALWAYS_INLINE byte_vector load_short(const uint8_t *text, size_t size, char *to)
{
	uint64_t first, last;
	if (size >= 8) {
		memcpy(&first, text, 8);
		memcpy(&last, text + size - 8, 8);
		if (to) {
			memcpy(to, &first, 8);
			memcpy(to + size - 8, &last, 8);
		}
	} else if (size >= 4) {
		uint32_t low, high;
		memcpy(&low, text, 4);
		memcpy(&high, text + size - 4, 4);
		if (to) {
			memcpy(to, &low, 4);
			memcpy(to + size - 4, &high, 4);
		}
		first = last = (uint64_t)high << 32 | low;
	} else {
		uint8_t a = text[0], b = text[size / 2], c = text[size - 1];
		if (to) {
			to[0] = (char)a;
			to[size / 2] = (char)b;
			to[size - 1] = (char)c;
		}
		first = last = (a * 0x0101u | (uint64_t)b << 16 | (uint64_t)c << 24) * 0x100000001u;
	}
	return (byte_vector)(word_vector){ first, last };
}

/* Whether @marks sets no lane for any of @size bytes. Copies them to @to, unless it is NULL. */
static ALWAYS_INLINE bool text_has_none(const uint8_t *text, size_t size, char *to,
					byte_vector (*marks)(byte_vector bytes))
{
	byte_vector found = { 0 };
	for (; size > sizeof(found); size -= sizeof(found), text += sizeof(found)) {
		found |= marks(load_short(text, sizeof(found), to));
		to = to ? to + sizeof(found) : NULL;
	}
	if (size)
		found |= marks(load_short(text, size, to));
	return !(((word_vector)found)[0] | ((word_vector)found)[1]);
}

static ALWAYS_INLINE byte_vector mark_non_ascii(byte_vector bytes)
{
	return bytes < 0;
}

/* Those that a cell or a JSON string escapes or quotes, or that may not be UTF-8. */
static ALWAYS_INLINE byte_vector mark_special(byte_vector bytes)
{
	return (bytes < ' ') | (bytes == 0x7f) | (bytes == '"') | (bytes == ',') | (bytes == '\\');
}

#endif
