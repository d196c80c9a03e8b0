/*
 * A row source as a Parquet file. Its parts are row groups, whose sizes and footer follow from sums
 * that the index keeps.
 */
#ifndef CTFFS_PARQUET_PARQUET_H
#define CTFFS_PARQUET_PARQUET_H

#include "rows/part_file.h"
#include "rows/rows.h"

/*
 * Takes over @source, even if it fails. Sums that the index lacks are made on all workers, which
 * can be interrupted.
 */
struct error *parquet_parts(struct row_source *source, struct parts **ret);

/* The same for the events of @table in @selection, to which it keeps a reference. */
struct error *parquet_parts_of_table(struct selection *selection, struct table *table,
				     struct parts **ret);

#endif
