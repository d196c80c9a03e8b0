/* Reads the trace that -o maps= names, once and without an index. */
#ifndef CTFFS_SNAPSHOT_MAPS_TRACE_H
#define CTFFS_SNAPSHOT_MAPS_TRACE_H

#include "symbols/borrowed_maps.h"

/* With as many threads and as much memory as @like has. It leaves no thread running. */
struct error *maps_trace_read(const char *path, const struct index_context *like,
			      struct borrowed_maps **ret);

#endif
