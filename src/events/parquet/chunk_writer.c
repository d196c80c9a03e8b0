#include "parquet/chunk_writer.h"

#include "base/ascii.h"
#include "format/number.h"

static struct bit_writer bit_writer_at(char *bytes, uint64_t count, unsigned int bits)
{
	return (struct bit_writer){ .bytes = (uint8_t *)bytes, .end = count * bits };
}

void chunk_writer_init(struct chunk_writer *writer, const struct parquet_column *column,
		       const struct chunk_layout *layout, char *chunk)
{
	unsigned int bits =
		layout->has_dictionary ? column->index_bits : column->physical == PHYSICAL_BOOLEAN;
	*writer = (struct chunk_writer){
		.shortcut = WRITE_OTHER,
		.at = chunk + (bits ? layout->size : layout->content),
		.end = chunk + layout->size,
		.value_bits = bits,
		.column = column,
		.values = bit_writer_at(chunk + layout->content, layout->values, bits),
		.definitions = bit_writer_at(chunk + layout->definitions, layout->levels,
					     column->definition),
		.repetitions = bit_writer_at(chunk + layout->repetitions, layout->levels,
					     column->row.list),
	};
	if (column->definition)
		return;
	if (bits)
		writer->shortcut = WRITE_BITS;
	else if (column->physical == PHYSICAL_INT32)
		writer->shortcut = WRITE_INT32;
	else if (column->physical == PHYSICAL_INT64)
		writer->shortcut = WRITE_INT64;
	else if (column->row.type == ROW_TEXT)
		writer->shortcut = WRITE_TEXT;
}

bool chunk_writer_is_full(const struct chunk_writer *writer)
{
	return !writer->overflowed && writer->at == writer->end &&
	       writer->values.bit == writer->values.end &&
	       writer->definitions.bit == writer->definitions.end &&
	       writer->repetitions.bit == writer->repetitions.end;
}

static bool has_room(struct chunk_writer *writer, size_t size)
{
	writer->overflowed |= size > (size_t)(writer->end - writer->at);
	return !writer->overflowed;
}

/* A narrower float is stored as its cell reads: one that is shown as 0.1 stays 0.1. */
static uint64_t float_encoding(const struct datum *datum, unsigned int bits)
{
	if (datum->bits == bits)
		return datum->number;
	char text[NUMBER_MAX_LENGTH];
	*put_float_shortest(text, datum->number, datum->bits) = '\0';
	union {
		float narrow;
		double wide;
		uint32_t narrow_bits;
		uint64_t wide_bits;
	} value;
	if (bits == 32) {
		value.narrow = ascii_strtof(text, NULL);
		return value.narrow_bits;
	}
	value.wide = ascii_strtod(text, NULL);
	return value.wide_bits;
}

/* Big-endian, in two's complement. */
static void put_decimal_bytes(struct chunk_writer *writer, const struct datum *datum)
{
	*writer->at++ = (char)(datum_integer(datum) < 0 ? -1 : 0);
	chunk_writer_put_u64(writer, __builtin_bswap64(datum->number));
}

static void put_byte_array(struct chunk_writer *writer, const struct datum *datum,
			   struct buffer *scratch)
{
	struct datum stored = stored_bytes(writer->column, datum, scratch);
	if (!has_room(writer, (size_t)stored.size + LENGTH_BYTES))
		return;
	chunk_writer_put_u32(writer, stored.size);
	if (stored.size)
		writer->at = mempcpy(writer->at, stored.bytes, stored.size);
}

static ALWAYS_INLINE void put_value(struct chunk_writer *writer, const struct datum *datum,
				    struct buffer *scratch)
{
	if (writer->value_bits) {
		bit_writer_put(&writer->values, datum->number, writer->value_bits);
		return;
	}
	if (!has_room(writer, writer->column->value_bytes))
		return;
	switch (writer->column->physical) {
	case PHYSICAL_INT32:
		chunk_writer_put_u32(writer, (uint32_t)datum->number);
		break;
	case PHYSICAL_INT64:
		chunk_writer_put_u64(writer, datum->number);
		break;
	case PHYSICAL_FLOAT:
		chunk_writer_put_u32(writer, (uint32_t)float_encoding(datum, 32));
		break;
	case PHYSICAL_DOUBLE:
		chunk_writer_put_u64(writer, float_encoding(datum, 64));
		break;
	case PHYSICAL_FIXED_LEN_BYTE_ARRAY:
		put_decimal_bytes(writer, datum);
		break;
	default:
		put_byte_array(writer, datum, scratch);
	}
}

static void put_list(struct chunk_writer *writer, const struct datum *list, struct buffer *scratch)
{
	unsigned int definition = writer->column->definition;
	if (list->type == DATUM_ABSENT || !list->size) {
		bit_writer_put(&writer->repetitions, 0, 1);
		bit_writer_put(&writer->definitions,
			       list->type == DATUM_ABSENT ? 0 : definition - 1, definition);
		return;
	}
	for (size_t offset = 0; offset < list->size;) {
		bit_writer_put(&writer->repetitions, offset != 0, 1);
		bit_writer_put(&writer->definitions, definition, definition);
		struct datum element = datum_list_next(list, &offset);
		put_value(writer, &element, scratch);
	}
}

void chunk_writer_put_any(struct chunk_writer *writer, const struct datum *datum,
			  struct buffer *scratch)
{
	if (writer->column->row.list) {
		put_list(writer, datum, scratch);
		return;
	}
	if (writer->column->definition)
		bit_writer_put(&writer->definitions, datum->type != DATUM_ABSENT, 1);
	if (datum->type != DATUM_ABSENT)
		put_value(writer, datum, scratch);
}
