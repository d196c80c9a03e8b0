/* The events of one name in a selection as a row source: those of events/CLASS.csv, by chapter. */
#ifndef CTFFS_ROWS_TABLE_ROWS_H
#define CTFFS_ROWS_TABLE_ROWS_H

#include "rows/rows.h"
#include "select/chapters.h"

/* Cuts @selection into chapters, which can be interrupted, and keeps a reference to it. */
struct error *table_rows_create(struct selection *selection, struct table *table,
				struct row_source **ret);

typedef struct row_sink *sink_for_table_fn(void *arg, const struct table *table);

/*
 * Produces one part of several such sources of @selection in one walk. @sources is by table index,
 * with NULL for tables to leave out. The walk ends when any sink has enough.
 */
struct error *table_rows_produce_many(struct selection *selection, size_t part,
				      struct row_source *const *sources,
				      sink_for_table_fn *sink_for, void *arg);

#endif
