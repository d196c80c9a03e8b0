/* Prints a selection from its start, with no need for sizes. */
#ifndef CTFFS_VIEW_WRITE_ALL_H
#define CTFFS_VIEW_WRITE_ALL_H

#include "select/selection.h"
#include "view/sink.h"

/* The same bytes as a view of these arguments has. Renders about @memory bytes ahead at most. */
struct error *selection_write_all(struct selection *selection, struct table *table,
				  enum layout layout, size_t memory, const struct sink *sink);

#endif
