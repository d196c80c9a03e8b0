/*
 * Who lists the sizes of many small tables would have each chapter decoded for every one of them.
 * So from the third that is opened, a chapter is run for a batch of neighbouring tables at once,
 * and memory keeps their rows.
 */
#ifndef CTFFS_ENGINE_BATCHED_ROWS_H
#define CTFFS_ENGINE_BATCHED_ROWS_H

#include "engine/driver.h"

/* Notes that @table is opened, and finds its batch. @ret stays empty if it has none. */
void batch_find(struct span_tables *ret, struct engine *engine, struct span_table *table);

/* As plan_run() would for a plan of only @table, which is in @batch. The rows are stored ones. */
struct error *batch_run(const struct span_tables *batch, struct engine *engine,
			const struct span_table *table, size_t chapter, struct span_sink *sink);

#endif
