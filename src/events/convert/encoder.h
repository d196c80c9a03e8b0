/*
 * Writes decoded values as fields again, at any position in a packet. All padding is zeros.
 * A zeroed encoder is at a packet's start.
 */
#ifndef CTFFS_CONVERT_ENCODER_H
#define CTFFS_CONVERT_ENCODER_H

#include "base/buffer.h"
#include "decode/value.h"
#include "model/field.h"

struct encoder {
	struct buffer bytes; /* those not drained yet, to the one that the last bit is in */
	uint64_t drained; /* bytes */
	uint64_t bit; /* from the packet's start */
	uint64_t clock; /* as a reader will have it */
};

/* The values to write in place of the decoded ones, for fields that have one of @roles. */
struct replacements {
	unsigned int roles;
	uint64_t values[ROLE_COUNT];
};

/* Goes to @bit of a packet. @partial is what encoder_partial() gave there. */
void encoder_seek(struct encoder *encoder, uint64_t bit, uint8_t partial);

void encoder_align(struct encoder *encoder, uint64_t alignment);

/*
 * Writes a scope, which may be NULL, from the outermost frame @slots. A replaced field has the same
 * size whatever its value. No length or selector is replaced, nor anything in a union.
 */
void encoder_put(struct encoder *encoder, const struct field_class *scope,
		 const struct value *slots, const struct replacements *replacements);

/* Moves the bytes that are complete to @out, or drops them if that is NULL. */
void encoder_drain(struct encoder *encoder, struct buffer *out);

/* The byte that is not complete yet, or 0. */
static inline uint8_t encoder_partial(const struct encoder *encoder)
{
	return encoder->bit % 8 ? (uint8_t)encoder->bytes.data[encoder->bytes.length - 1] : 0;
}

#endif
