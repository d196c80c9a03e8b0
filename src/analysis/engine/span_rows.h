/* A table of spans/ or of spans/open/ as a row source. */
#ifndef CTFFS_ENGINE_SPAN_ROWS_H
#define CTFFS_ENGINE_SPAN_ROWS_H

#include "engine/engine.h"
#include "engine/scope.h"

/* The columns that every table begins with. */
enum {
	SPAN_TIME,
	SPAN_RELATIVE,
	SPAN_DURATION,
	SPAN_STREAM,
	SPAN_NAME,
	SPAN_TID,
	SPAN_PID,
	SPAN_COMM,
	SPAN_DOUBTFUL,
	COMMON_SPAN_COLUMN_COUNT,
};

/* But for the names of the streams. */
extern const struct row_column common_span_columns[COMMON_SPAN_COLUMN_COUNT];

struct row_columns {
	VECTOR(struct row_column) list;
	const char **stream_names;
};

/* With the common ones, to which the second adds a table's own. They need only metadata. */
void span_columns_init(struct row_columns *columns, const struct trace_set *trace_set);
void span_columns_add(struct row_columns *columns, const struct span_table *table);
void row_columns_deinit(struct row_columns *columns);

/*
 * Each is of a loaded engine that outlives it, and takes over @scope even if it fails. The first
 * has the spans that end in the window. The second has those that are open as it ends, and finds
 * them at once, which can be interrupted.
 */
struct error *span_rows_create(struct engine *engine, struct span_table *table,
			       struct row_scope *scope, struct row_source **ret);
struct error *open_rows_create(struct engine *engine, struct span_table *table,
			       struct row_scope *scope, struct row_source **ret);

#endif
