/*
 * Plain structs as bytes for the index. Each is stored as the 32-bit words in which it differs from
 * the one before, so a row of similar ones takes a few bytes each. They hold no pointers, and
 * should have no padding, whose chance bytes would be stored too.
 */
#ifndef CTFFS_BASE_DELTA_H
#define CTFFS_BASE_DELTA_H

#include "base/varint.h"
#include "base/vector.h"

/* A bit for each word says whether it differs. */
#define DELTA_MOST_SIZE (64 * sizeof(uint32_t))

/* @size is a multiple of four. */
void delta_put(struct buffer *out, const void *before, const void *value, size_t size);

/* @value is the one before, and becomes the next. */
void delta_get(struct varint_reader *in, void *value, size_t size);

/* For the two below. */
void delta_put_items(struct buffer *out, const void *items, size_t count, size_t size);
void delta_get_items(struct varint_reader *in, void *items, size_t count, size_t size);

#define delta_put_vector(out, vector) \
	delta_put_items(out, (vector)->items, (vector)->count, sizeof(*(vector)->items))

/* Appends to @vector. */
#define delta_get_vector(in, vector) \
	do { \
		size_t more_ = varint_get(in); \
		vector_reserve(vector, more_ + 1); \
		delta_get_items(in, (vector)->items + (vector)->count, more_, \
				sizeof(*(vector)->items)); \
		(vector)->count += more_; \
	} while (0)

#endif
