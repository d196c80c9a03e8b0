/* Under one thread, the timeline has its critical path as a track. */
#ifndef CTFFS_TIMELINE_PATH_TRACK_H
#define CTFFS_TIMELINE_PATH_TRACK_H

#include "analyses/critical_path.h"
#include "timeline/numbering.h"
#include "timeline/sequence.h"

/* Leaves @path zeroed unless @scope is of one thread. It can be interrupted. */
struct error *path_track_find(struct critical_path *path, struct engine *engine,
			      const struct row_scope *scope);

/* Writes a slice for each row that begins in @chapter. */
struct error *path_track_put(const struct critical_path *path, size_t chapter,
			     const struct numbering *numbering, struct sequence *sequence);

#endif
