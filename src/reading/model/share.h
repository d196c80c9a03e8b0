/*
 * Keeps one copy of what several trace classes declare alike. A thousand processes that run one
 * program give a thousand metadata files, which differ in little but their UUID.
 */
#ifndef CTFFS_MODEL_SHARE_H
#define CTFFS_MODEL_SHARE_H

#include "base/map.h"
#include "model/model.h"

/*
 * Returns a copy of the finished @trace, whose field classes, names and text are in @shared, a set
 * for map_intern() that must outlive it. Among such copies, equal field classes are one pointer.
 * Other threads may use earlier copies meanwhile.
 */
struct trace_class *trace_class_share(const struct trace_class *trace, struct map *shared);

#endif
