/*
 * Rows as arrows from thread to thread, which Perfetto calls flows. A flow joins two slices, so
 * each end gets one of no length. Both are written when the row ends, since only then is it known
 * to be one. Perfetto sorts by time, so the first may lie in an earlier part's time, or before the
 * window.
 */
#ifndef CTFFS_TIMELINE_ARROWS_H
#define CTFFS_TIMELINE_ARROWS_H

#include "timeline/sequence.h"
#include "timeline/tracks.h"

/* @mark has the name, the category and the flag of both ends. */
void arrow_put(struct sequence *sequence, struct tracks *tracks, const struct span_row *row,
	       struct track_event mark);

#endif
