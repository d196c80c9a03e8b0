/* Event headers as a few shifts and masks: even skipping an event reads one, so it must be fast. */
#ifndef CTFFS_DECODE_HEADER_H
#define CTFFS_DECODE_HEADER_H

#include "decode/program.h"

/* An event header of whole bytes in a fixed layout, for the selectors in a range. */
struct header_form {
	uint64_t selector_low, selector_width; /* the range is low to low + width, inclusive */
	/* The mask is 0 if the header has no such field. */
	struct extractor id, stamp;
	uint32_t bytes, alignment; /* both in bytes */
};

enum { MOST_HEADER_FORMS = 2 };

struct header_layout {
	struct extractor selector;
	/* A header with one form has it twice. */
	struct header_form forms[MOST_HEADER_FORMS];
};

enum header_kind {
	HEADER_FEW_IDS, /* see few_ids_layout */
	HEADER_MANY_IDS,
	HEADER_PACKED,
	HEADER_PADDED, /* some alignment is above a byte */
	HEADER_BIG_ENDIAN, /* padded or not */
};

/*
 * A header has one form if its layout is fixed, and with one variant, a form for each option whose
 * layout is, such as LTTng's compact and extended ones. Any other has none.
 */
struct quick_header {
	uint32_t form_count;
	enum header_kind kind;
	struct header_layout layout;
	uint32_t selector_register;
	uint32_t alignment; /* in bytes, whatever the form */
	uint32_t longest; /* in bytes, with any padding before it */
};

#define BITS_AT(offset, bits) \
	{ \
		UINT64_MAX >> (64 - (bits)), (offset) / 8, (offset) % 8 \
	}

/*
 * The two headers that CTF 1.8 gives in section 6.1, packed and little-endian, as LTTng writes
 * them on most machines. A loop that is compiled for one has all this as constants.
 */
static const struct header_layout few_ids_layout = {
	BITS_AT(0, 5),
	{ { 0, 30, BITS_AT(0, 5), BITS_AT(5, 27), 4, 1 },
	  { 31, 0, BITS_AT(8, 32), BITS_AT(40, 64), 13, 1 } },
};
static const struct header_layout many_ids_layout = {
	BITS_AT(0, 16),
	{ { 0, 65534, BITS_AT(0, 16), BITS_AT(16, 32), 6, 1 },
	  { 65535, 0, BITS_AT(16, 32), BITS_AT(48, 64), 14, 1 } },
};

/* @program is that of @class, which may be NULL. */
struct quick_header quick_header_compile(const struct program *program,
					 const struct field_class *class);

#endif
