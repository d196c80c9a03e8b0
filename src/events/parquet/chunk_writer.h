/* Fills in the levels and values of a chunk that is laid out. It never writes outside the chunk. */
#ifndef CTFFS_PARQUET_CHUNK_WRITER_H
#define CTFFS_PARQUET_CHUNK_WRITER_H

#include <endian.h>

#include "parquet/chunk.h"

/* Numbers packed from the lowest bit up, into bytes that are zeroed. */
struct bit_writer {
	uint8_t *bytes;
	uint64_t bit, end; /* past @end, it only counts */
};

struct chunk_writer {
	/* The common columns, which are required and no lists, are written without a call. */
	enum { WRITE_INT32, WRITE_INT64, WRITE_TEXT, WRITE_BITS, WRITE_OTHER } shortcut;
	char *at, *end;
	bool overflowed;
	/* Above 0 for booleans and dictionary indexes, which go to @values and not to @at. */
	unsigned int value_bits;
	const struct parquet_column *column;
	struct bit_writer values, definitions, repetitions;
};

void chunk_writer_init(struct chunk_writer *writer, const struct parquet_column *column,
		       const struct chunk_layout *layout, char *chunk);

/* Whether it was given exactly what there was room for. */
bool chunk_writer_is_full(const struct chunk_writer *writer);

/* For chunk_writer_put(). */
void chunk_writer_put_any(struct chunk_writer *writer, const struct datum *datum,
			  struct buffer *scratch);

static ALWAYS_INLINE void bit_writer_put(struct bit_writer *writer, uint64_t value,
					 unsigned int bits)
{
	uint64_t first = writer->bit;
	writer->bit += bits;
	if (unlikely(writer->bit > writer->end))
		return;
	uint8_t *at = writer->bytes + first / 8;
	value <<= first % 8;
	for (*at |= (uint8_t)value; unlikely(value >>= 8);)
		*++at |= (uint8_t)value;
}

static ALWAYS_INLINE void chunk_writer_put_u32(struct chunk_writer *writer, uint32_t value)
{
	value = htole32(value);
	writer->at = (char *)memcpy(writer->at, &value, sizeof(value)) + sizeof(value);
}

static ALWAYS_INLINE void chunk_writer_put_u64(struct chunk_writer *writer, uint64_t value)
{
	value = htole64(value);
	writer->at = (char *)memcpy(writer->at, &value, sizeof(value)) + sizeof(value);
}

/* Takes one row's value. The caller gives no more rows than the chunk has. */
static ALWAYS_INLINE void chunk_writer_put(struct chunk_writer *writer, const struct datum *datum,
					   struct buffer *scratch)
{
	/* A row touches more places than the processor follows by itself. */
	__builtin_prefetch((const void *)((uintptr_t)writer->at + 256), 1);
	if (writer->shortcut == WRITE_INT32) {
		chunk_writer_put_u32(writer, (uint32_t)datum->number);
	} else if (writer->shortcut == WRITE_INT64) {
		chunk_writer_put_u64(writer, datum->number);
	} else if (writer->shortcut == WRITE_BITS) {
		bit_writer_put(&writer->values, datum->number, writer->value_bits);
	} else if (writer->shortcut == WRITE_TEXT && datum->type == DATUM_TEXT &&
		   (size_t)datum->size + LENGTH_BYTES <= (size_t)(writer->end - writer->at) &&
		   text_has_none(datum->bytes, datum->size, writer->at + LENGTH_BYTES,
				 mark_non_ascii)) {
		chunk_writer_put_u32(writer, datum->size);
		writer->at += datum->size;
	} else {
		chunk_writer_put_any(writer, datum, scratch);
	}
}

#endif
