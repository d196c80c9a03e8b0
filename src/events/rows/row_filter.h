/* The tests of where/, on the columns of a row source. */
#ifndef CTFFS_ROWS_ROW_FILTER_H
#define CTFFS_ROWS_ROW_FILTER_H

#include "rows/rows.h"

/* Immutable, so threads may share one. */
struct row_filter;

/*
 * A row passes if it passes all @count tests, and an absent value passes none. Fails with EINVAL
 * as filter_create() does. It keeps nothing of @columns.
 */
struct error *row_filter_create(const struct row_column *columns, size_t column_count,
				const char *const *tests, size_t count, struct row_filter **ret);
void row_filter_destroy(struct row_filter *filter);

bool row_filter_accepts(const struct row_filter *filter, const struct datum *row,
			struct buffer *scratch);

/*
 * Replaces *@source with one that has only the rows that pass @count tests, and that owns the
 * first. After an error, *@source is as it was.
 */
struct error *row_source_filter(struct row_source **source, const char *const *tests, size_t count);

#endif
