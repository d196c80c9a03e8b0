/*
 * One typed value of a row. It says what it is, and has at most one run of bytes, which it does not
 * own and which need no slack after them. A zeroed datum is absent.
 */
#ifndef CTFFS_ROWS_DATUM_H
#define CTFFS_ROWS_DATUM_H

#include "base/varint.h"
#include "format/escape.h"

enum datum_type {
	DATUM_ABSENT,
	DATUM_BOOL,
	DATUM_SIGNED,
	DATUM_UNSIGNED,
	DATUM_FLOAT, /* its encoding, of @bits bits: 16, 32 or 64 */
	DATUM_NAME, /* an index into its column's names */
	/* The rest have bytes. */
	DATUM_TEXT, /* without a NUL; perhaps not UTF-8 */
	DATUM_BINARY,
	DATUM_JSON, /* an array or object, in UTF-8 and on one line */
	DATUM_LIST, /* see datum_list_put() */
};

struct datum {
	union {
		uint64_t number;
		const uint8_t *bytes;
	};
	uint32_t size; /* of @bytes */
	uint8_t type;
	uint8_t element_type; /* of a list: a boolean, a number or text */
	uint16_t bits; /* of a float, or of a list's floats */
};

#define DATUM_NONE ((struct datum){ .type = DATUM_ABSENT })

static inline struct datum datum_bool(bool value)
{
	return (struct datum){ .number = value, .type = DATUM_BOOL };
}

static inline struct datum datum_signed(int64_t value)
{
	return (struct datum){ .number = (uint64_t)value, .type = DATUM_SIGNED };
}

static inline struct datum datum_unsigned(uint64_t value)
{
	return (struct datum){ .number = value, .type = DATUM_UNSIGNED };
}

static inline struct datum datum_name(size_t index)
{
	return (struct datum){ .number = index, .type = DATUM_NAME };
}

static inline struct datum datum_bytes(enum datum_type type, const void *bytes, size_t size)
{
	return (struct datum){ .bytes = bytes, .size = (uint32_t)size, .type = type };
}

static inline struct datum datum_string(const char *text)
{
	return datum_bytes(DATUM_TEXT, text, strlen(text));
}

/* @later - @earlier, exactly, even where that is past INT64_MAX. */
static inline struct datum datum_difference(int64_t later, int64_t earlier)
{
	return (struct datum){ .number = (uint64_t)later - (uint64_t)earlier,
			       .type = later < earlier ? DATUM_SIGNED : DATUM_UNSIGNED };
}

static inline bool datum_has_bytes(const struct datum *datum)
{
	return datum->type >= DATUM_TEXT;
}

/* Of DATUM_SIGNED, DATUM_UNSIGNED or DATUM_BOOL. */
static inline wide_int datum_integer(const struct datum *datum)
{
	return datum->type == DATUM_SIGNED ? (wide_int)(int64_t)datum->number
					   : (wide_int)datum->number;
}

/* Appends an element to the bytes of a list: a number as 8 bytes, text after its size as 4. */
void datum_list_put(struct buffer *list, const struct datum *element);

/* Reads the element at @offset of @list, which is less than its size, and moves @offset past it. */
static inline struct datum datum_list_next(const struct datum *list, size_t *offset)
{
	struct datum element = { .type = list->element_type, .bits = list->bits };
	if (element.type == DATUM_TEXT) {
		memcpy(&element.size, list->bytes + *offset, sizeof(element.size));
		element.bytes = list->bytes + *offset + sizeof(element.size);
		*offset += sizeof(element.size) + element.size;
	} else {
		memcpy(&element.number, list->bytes + *offset, sizeof(element.number));
		*offset += sizeof(element.number);
	}
	return element;
}

/*
 * Appends a copy of @count values, to outlive their event or to go in the index. Equal integers
 * have equal bytes whatever their signedness, so the copy also serves as a key.
 */
void datums_encode(struct buffer *out, const struct datum *values, size_t count);

/* The values point into the bytes of @in. */
void datums_decode(struct varint_reader *in, struct datum *values, size_t count);

/* Appends any value but a name, as a cell of CSV or TSV or as JSON: just as events/ spells it. */
void datum_render(struct buffer *out, enum style style, const struct datum *datum);

#endif
