/* A row source whose rows are few enough to be worked out at once, and are kept in memory. */
#ifndef CTFFS_ROWS_ROW_LIST_H
#define CTFFS_ROWS_ROW_LIST_H

#include "rows/rows.h"

/* It has no rows yet. @columns are static, and go up to one without a name. */
struct row_source *row_list_create(struct trace_index *trace_index,
				   const struct row_column *columns);

/* Copies @row. Only before it is read. */
void row_list_add(struct row_source *list, const struct datum *row);

#endif
