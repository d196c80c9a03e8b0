/* How the columns of a row source are stored in Parquet. Immutable. */
#ifndef CTFFS_PARQUET_COLUMNS_H
#define CTFFS_PARQUET_COLUMNS_H

#include "rows/rows.h"
#include "rows/text_scan.h"

/* As parquet.thrift numbers them. */
enum physical_type {
	PHYSICAL_BOOLEAN = 0,
	PHYSICAL_INT32 = 1,
	PHYSICAL_INT64 = 2,
	PHYSICAL_FLOAT = 4,
	PHYSICAL_DOUBLE = 5,
	PHYSICAL_BYTE_ARRAY = 6,
	PHYSICAL_FIXED_LEN_BYTE_ARRAY = 7,
};

enum encoding { ENCODING_PLAIN = 0, ENCODING_RLE = 3, ENCODING_RLE_DICTIONARY = 8 };

/* 2^64 has 20 digits, and with a sign takes 9 bytes. */
#define DECIMAL_DIGITS 20
#define DECIMAL_BYTES 9

/* Before each byte array, and before a page's levels. */
#define LENGTH_BYTES 4

struct parquet_column {
	struct row_column row;
	enum physical_type physical;
	unsigned int value_bytes; /* of a byte array, only its length; 0 for a boolean's one bit */
	/*
	 * The highest definition level, 0 to 2, which is also how many bits a level takes. A value
	 * has that level, an empty list one less, and null 0.
	 */
	unsigned int definition;

	/* With names: they are PLAIN-encoded here, name i from offset i to offset i + 1. */
	struct buffer dictionary;
	size_t *name_offsets;
	unsigned int index_bits;
};

struct parquet_columns {
	struct parquet_column *items;
	size_t count;
};

/* @source must outlive them. */
void parquet_columns_init(struct parquet_columns *columns, const struct row_source *source);
void parquet_columns_deinit(struct parquet_columns *columns);

/* For stored_bytes(). */
struct datum stored_text(const struct datum *datum, struct buffer *scratch);

/* What a byte array of @column holds for @datum. It may be put in @scratch. */
static ALWAYS_INLINE struct datum stored_bytes(const struct parquet_column *column,
					       const struct datum *datum, struct buffer *scratch)
{
	if (datum->type == DATUM_NAME) {
		const size_t *offsets = &column->name_offsets[datum->number];
		size_t start = offsets[0] + LENGTH_BYTES;
		return datum_bytes(DATUM_TEXT, column->dictionary.data + start, offsets[1] - start);
	}
	if (likely(datum->type == DATUM_TEXT)
		    ? text_has_none(datum->bytes, datum->size, NULL, mark_non_ascii)
		    : datum->type == DATUM_JSON || column->row.type == ROW_BINARY)
		return *datum;
	return stored_text(datum, scratch);
}

#endif
