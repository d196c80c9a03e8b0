/* Within this room: a Parquet file while it is being made. */
#ifndef CTFFS_PARQUET_PARQUET_FILE_H
#define CTFFS_PARQUET_PARQUET_FILE_H

#include "parquet/row_group.h"
#include "rows/part_file.h"
#include "rows/part_records.h"

struct parquet_file {
	struct parts parts;
	struct row_source *source;
	struct parquet_columns columns;
	uint64_t columns_key;
	struct part_records sums; /* how to get them */

	/* Once it is finished. */
	struct row_groups groups;
	uint64_t *sizes;
};

/* Takes over @source. parts_destroy() ends it. */
struct parquet_file *parquet_file_create(struct row_source *source);

/* Obtains the sums and writes the footer. If that fails, it destroys @file. */
struct error *parquet_file_finish(struct parquet_file *file, struct parts **ret);

#endif
