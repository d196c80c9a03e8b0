/* A table that passes a limit is refused by itself. What takes many tables goes on without it. */
#ifndef CTFFS_ENGINE_USABLE_TABLES_H
#define CTFFS_ENGINE_USABLE_TABLES_H

#include "engine/driver.h"

/* Moves the tables that pass a limit to @left_out, and names them in the log. */
struct error *span_tables_keep_usable(struct span_tables *tables, struct engine *engine,
				      struct span_tables *left_out);

/*
 * Calls @job with a plan of @tables, and if one of them passes a limit, again without it. That
 * spares a large trace the pass that finding out beforehand would take.
 */
struct error *span_tables_run_usable(struct span_tables *tables, struct engine *engine,
				     struct error *(*job)(const struct plan *plan, void *arg),
				     void *arg);

#endif
