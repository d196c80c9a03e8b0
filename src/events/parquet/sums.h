/*
 * What must be known of some rows to lay them out, and so to write the footer without them. Sums
 * add up. The index keeps those of each part of a source, in slices: usually there is one, but a
 * part that is too much for one row group has several.
 */
#ifndef CTFFS_PARQUET_SUMS_H
#define CTFFS_PARQUET_SUMS_H

#include "parquet/columns.h"

/*
 * A row group is held whole, and is at most this and one more row. Readers are quickest with 32K to
 * 128K rows. Raise the version of RECORD_PARQUET_SUMS when either changes.
 */
#define MOST_GROUP_ROWS (128 * KIB)
#define MOST_GROUP_BYTES (8 * MIB)

struct column_sums {
	uint64_t nulls;
	uint64_t empty_lists, elements;
	uint64_t bytes; /* in byte arrays, without their lengths */
	int64_t least, most; /* if the column has bounds, and a value */
};

struct row_sums {
	uint64_t rows;
	uint64_t bytes; /* about what they take in the file */
	struct column_sums *columns;
};

/* Those of no rows. */
void row_sums_init(struct row_sums *sums, const struct parquet_columns *columns);
void row_sums_deinit(struct row_sums *sums);

/* Adds the next slice of @in. */
void row_sums_add(struct row_sums *sums, const struct parquet_columns *columns,
		  struct varint_reader *in);

/* One slice, before its columns are decoded. */
struct slice_sums {
	uint64_t rows, bytes;
	struct varint_reader columns;
};

struct slice_sums slice_sums_next(struct varint_reader *in);

/* A sink that appends the slices of its rows to a buffer. */
struct row_summer {
	struct row_sink sink;
	const struct parquet_columns *columns;
	struct buffer *out;
	struct row_sums sums;
	uint64_t row_bytes; /* what any row counts for */
	VECTOR(size_t) varying; /* the columns whose size or bounds depend on their values */
	struct buffer scratch;
};

void row_summer_init(struct row_summer *summer, const struct parquet_columns *columns,
		     struct buffer *out);

/* Appends the last slice. */
void row_summer_deinit(struct row_summer *summer);

#endif
