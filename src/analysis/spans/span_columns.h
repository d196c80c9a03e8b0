/* The columns of the tables of spans/. Needs only metadata. */
#ifndef CTFFS_SPANS_SPAN_COLUMNS_H
#define CTFFS_SPANS_SPAN_COLUMNS_H

#include "rows/rows.h"
#include "spans/span_table.h"

/* Those that every table begins with. */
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

struct span_columns {
	VECTOR(struct row_column) list;
	size_t first_of_end; /* in a pair's */
	struct arena arena;
};

/* The values of `stream` are ranks. */
void span_columns_init(struct span_columns *columns, const struct trace_index *trace_index,
		       const struct span_table *table);
void span_columns_deinit(struct span_columns *columns);

/* Whether @count tests of where/ can pick rows of @table. */
bool span_columns_suit(const struct trace_index *trace_index, const struct span_table *table,
		       const char *const *tests, size_t count);

/*
 * Takes the @refusal of a @test that suits no event. Returns NULL if the test could pick rows of
 * some table of spans, and else the better reason why not.
 */
struct error *span_columns_admit(const struct trace_index *trace_index,
				 const struct meanings *meanings, const char *test,
				 struct error *refusal);

#endif
