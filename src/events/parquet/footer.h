/* The end of a Parquet file: its schema, and where each chunk is. It follows from the sums. */
#ifndef CTFFS_PARQUET_FOOTER_H
#define CTFFS_PARQUET_FOOTER_H

#include "parquet/row_group.h"

/* A file starts and ends with it. */
#define PARQUET_MAGIC "PAR1"

/*
 * Puts all that follows the last row group in the empty @out, and the size of each group in @sizes.
 * Fails past LIMIT_PARQUET_FOOTER_BYTES.
 */
struct error *footer_write(const struct row_source *source, const struct parquet_columns *columns,
			   const struct row_groups *groups, uint64_t *sizes, struct buffer *out);

#endif
