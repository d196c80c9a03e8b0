/* profile/timeline.pftrace: a trace, or a window of it, in Perfetto's protobuf. */
#ifndef CTFFS_TIMELINE_TIMELINE_H
#define CTFFS_TIMELINE_TIMELINE_H

#include "rows/part_file.h"
#include "spans/history.h"

/*
 * For the keys from @from to @until, both included. @history, to which it keeps a reference, is
 * that of the listed tables.
 */
struct error *timeline_parts(struct span_history *history, int64_t from, int64_t until,
			     struct parts **ret);

#endif
