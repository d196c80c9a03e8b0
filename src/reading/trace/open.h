/* Makes a trace set of the directories found. It reads metadata and each file's first packets. */
#ifndef CTFFS_TRACE_OPEN_H
#define CTFFS_TRACE_OPEN_H

#include "trace/search.h"
#include "trace/trace_set.h"

/*
 * Fails if no trace can be read, unless @growing. What has not changed since @earlier, which may
 * be NULL, is not parsed again. The result refers to neither it nor @found_traces.
 */
struct error *trace_set_open(struct root *root, const struct found_traces *found_traces,
			     bool growing, const struct trace_set *earlier, struct trace_set **ret);

#endif
