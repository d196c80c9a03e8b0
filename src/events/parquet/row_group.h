/* Row groups: runs of slices, each laid out by its sums and rendered by itself. */
#ifndef CTFFS_PARQUET_ROW_GROUP_H
#define CTFFS_PARQUET_ROW_GROUP_H

#include "parquet/sums.h"

struct row_group {
	/* Its rows are in these parts of the source, after @skipped_rows of the first. */
	bool ends_within_part; /* the next group has the rest of its last part */
	size_t first_part, end_part;
	uint64_t skipped_rows;
	struct buffer slices;
};

struct row_groups {
	VECTOR(struct row_group) list;
	uint64_t row_count;
};

/* @records has the slices of each of @part_count parts, for varint_get_bytes(). */
void row_groups_init(struct row_groups *groups, const struct buffer *records, size_t part_count);
void row_groups_deinit(struct row_groups *groups);

/* Needs row_sums_deinit(). */
struct row_sums row_group_sums(const struct row_group *group,
			       const struct parquet_columns *columns);

/* Appends its chunks. If the rows do not agree with the sums, that is EIO. */
struct error *row_group_render(const struct row_group *group, const struct row_source *source,
			       const struct parquet_columns *columns, struct buffer *out);

#endif
