/* A table of spans as rows. Pairing sees every event, and then rows are picked. */
#ifndef CTFFS_SPANS_SPAN_ROWS_H
#define CTFFS_SPANS_SPAN_ROWS_H

#include "spans/history.h"
#include "threads/thread_choice.h"

struct span_criteria {
	/* Of the ending event. */
	const struct stream *stream; /* NULL for all */
	int64_t from, until; /* keys, both included */
	/* Of the row's thread. */
	const struct thread_list *thread_lists;
	size_t thread_list_count;
};

/* Of the one table of @history, to which it keeps a reference. Fails for an unknown thread. */
struct error *span_rows_create(struct span_history *history, const struct span_criteria *criteria,
			       struct row_source **ret);

#endif
