/* profile/timeline.pftrace: a trace, or a window of it, in Perfetto's protobuf. */
#ifndef CTFFS_TIMELINE_TIMELINE_H
#define CTFFS_TIMELINE_TIMELINE_H

#include "engine/engine.h"
#include "engine/scope.h"
#include "rows/part_file.h"

/* Of a loaded engine that outlives it. It takes over @scope even if it fails. */
struct error *timeline_parts(struct engine *engine, struct row_scope *scope, struct parts **ret);

#endif
