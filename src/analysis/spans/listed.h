/* The tables that spans/ lists: the kinds that have events, and the pairs that names suggest. */
#ifndef CTFFS_SPANS_LISTED_H
#define CTFFS_SPANS_LISTED_H

#include "spans/span_table.h"

struct span_tables {
	VECTOR(struct span_table) list;
	struct arena arena;
};

void span_tables_deinit(struct span_tables *tables);

/* Kinds come first. @counts are the events by table index; NULL takes every declared class. */
void span_tables_find(struct span_tables *tables, const struct catalog *catalog,
		      const struct meanings *meanings, const uint64_t *counts);

#endif
