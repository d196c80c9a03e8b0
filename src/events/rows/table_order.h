/* Notices a reader that goes through a selection's tables by name, as `cp -r` and `cat *` do. */
#ifndef CTFFS_ROWS_TABLE_ORDER_H
#define CTFFS_ROWS_TABLE_ORDER_H

#include "select/selection.h"

/* Tables that are next to one another by name, and whose events together fit in memory. */
struct table_bundle {
	VECTOR(struct table *) later; /* than the one that is being read */
	const struct table *first; /* stands for the bundle */
};

DEFINE_VECTOR_DEINIT(table_bundle, later);

/*
 * Notes that someone has begun to read @table, which occurs in @selection. If the tables before
 * were read just before, returns its bundle for a budget of @bytes; else one with no tables.
 */
struct table_bundle table_order_note(struct selection *selection, const struct table *table,
				     size_t bytes);

#endif
