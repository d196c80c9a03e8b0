/* How much of a trace fits in Perfetto's viewer. Lengths are in ns; 0 if all of it does. */
#ifndef CTFFS_TIMELINE_CAPACITY_H
#define CTFFS_TIMELINE_CAPACITY_H

#include "meanings/meanings.h"
#include "select/selection.h"

/* Of a window that starts at @first, the time of the first event of a counted @selection. */
struct error *viewer_window(struct selection *selection, int64_t first, uint64_t *ret);

/* A guess on the safe side, from the sizes of files alone, for a window that starts anywhere. */
uint64_t viewer_window_by_size(const struct trace_set *trace_set, const struct meanings *meanings);

#endif
