/* Integers at any bit position, in either byte order. */
#ifndef CTFFS_DECODE_BITS_H
#define CTFFS_DECODE_BITS_H

#include <endian.h>

#include "model/field.h"

/* Takes a field out of eight bytes with no branch, given a whole-byte starting point. */
struct extractor {
	uint64_t mask;
	uint32_t byte;
	uint8_t shift;
	bool big_endian;
};

/* For a fixed-length field @offset bits from the starting point; false if it touches nine bytes. */
static inline bool extractor_init(struct extractor *extractor, const struct field_class *class,
				  uint64_t offset)
{
	unsigned int skipped = offset % 8;
	if (skipped + class->bits > 64 || class->bits_reversed)
		return false;
	*extractor = (struct extractor){
		.mask = low_mask(class->bits),
		.byte = (uint32_t)(offset / 8),
		.shift = (uint8_t)(class->big_endian ? 64 - skipped - class->bits : skipped),
		.big_endian = class->big_endian,
	};
	return true;
}

/* For a loop that knows the byte order when it is compiled. */
static inline uint64_t extract_ordered(const struct extractor *extractor, const uint8_t *start,
				       bool big_endian)
{
	uint64_t word;
	memcpy(&word, start + extractor->byte, sizeof(word));
	return (big_endian ? be64toh(word) : le64toh(word)) >> extractor->shift & extractor->mask;
}

static inline uint64_t extract(const struct extractor *extractor, const uint8_t *start)
{
	return extract_ordered(extractor, start, unlikely(extractor->big_endian));
}

/* Right only for a little-endian field that starts on a byte, as nearly all do. */
static inline uint64_t extract_unshifted(const struct extractor *extractor, const uint8_t *start)
{
	uint64_t word;
	memcpy(&word, start + extractor->byte, sizeof(word));
	return le64toh(word) & extractor->mask;
}

/* The bit that sign-extends a fixed-length field through (value ^ bit) - bit; 0 if unsigned. */
static inline uint64_t sign_bit(const struct field_class *class)
{
	return class->is_signed ? UINT64_C(1) << (class->bits - 1) : 0;
}

/* Any fixed-length field, sign-extended, at bit @offset (0 to 7) of @start. Reads nine bytes. */
uint64_t bits_read(const struct field_class *class, const uint8_t *start, unsigned int offset);

/* Stores @value in such a field, and leaves all other bits alone. */
void bits_write(const struct field_class *class, uint8_t *start, unsigned int offset,
		uint64_t value);

#endif
