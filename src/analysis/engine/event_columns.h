/* For trackers whose settings name columns of events. A column may be STREAM_COLUMN. */
#ifndef CTFFS_ENGINE_EVENT_COLUMNS_H
#define CTFFS_ENGINE_EVENT_COLUMNS_H

#include "engine/run.h"

/* Of the event at hand. Returns whether it has them all. It uses run->name and run->scratch. */
bool run_hash_columns(struct run *run, const size_t *columns, size_t count, uint64_t *ret);

/* Appends to run->name the label, or else the value, that @event of @stream has in @column. */
void run_put_column(struct run *run, struct event *event, uint32_t stream, size_t column);

#endif
