/*
 * A column of a row group: perhaps a dictionary page, then one uncompressed data page. Levels and
 * dictionary indexes are each one bit-packed run, so every size follows from the sums.
 *
 * A page has no spare bytes, which Polars refuses. It never has neither levels nor values, which
 * pyarrow misreads: a row group has rows.
 */
#ifndef CTFFS_PARQUET_CHUNK_H
#define CTFFS_PARQUET_CHUNK_H

#include "parquet/sums.h"

struct chunk_layout {
	uint64_t levels; /* one for each value, null and empty list */
	uint64_t values;
	bool has_dictionary;
	/* Offsets from the chunk's start. The last three are past any length or run header. */
	uint64_t data_page, repetitions, definitions, content;
	uint64_t size;
};

/*
 * Appends the chunk to @out but for its levels and values. Room is left for those; where they are
 * packed in bits, it is zeroed. With @out NULL it only lays the chunk out.
 */
struct chunk_layout chunk_lay_out(const struct parquet_column *column, uint64_t rows,
				  const struct column_sums *sums, struct buffer *out);

#endif
