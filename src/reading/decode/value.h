/* Decoded fields. model/field.h says which slot of which frame each one is in. */
#ifndef CTFFS_DECODE_VALUE_H
#define CTFFS_DECODE_VALUE_H

#include "base/vector.h"

/*
 *   class            number                            size
 *   fixed-length     its bits, sign-extended
 *   varint           its value
 *   string, BLOB     its address in the input          bytes; a string may end sooner, at a NUL
 *   array            the slot of its first element     elements
 *   optional         whether it is there
 *   variant          the index of its option
 */
struct value {
	uint64_t number;
	uint64_t size;
};

/* An outermost frame is followed by those of its array elements, whose slots count from it. */
struct values {
	VECTOR(struct value) slots;
	size_t outermost; /* where the latest starts */
};

/* Readable for BUFFER_SLACK bytes past its end. */
static inline const uint8_t *value_bytes(const struct value *value)
{
	return (const uint8_t *)(uintptr_t)value->number;
}

#endif
