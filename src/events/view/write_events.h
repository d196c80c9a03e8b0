/*
 * Prints events one by one as they are merged, on the caller's thread. It holds no more than a few
 * lines whatever the input is like, and decodes nothing that it does not print.
 */
#ifndef CTFFS_VIEW_WRITE_EVENTS_H
#define CTFFS_VIEW_WRITE_EVENTS_H

#include "select/event_cursor.h"
#include "view/segment.h"
#include "view/sink.h"

/* Those of @range, or all if it is NULL. The output must want some bytes. */
struct error *write_events(struct output *output, const struct segment_source *source,
			   const struct event_range *range);

#endif
