/*
 * Which track a slice or an instant goes on. One part has its own.
 *
 * An end closes the latest slice of its track, so a track has only spans that
 * nest. A thread, an idle CPU and a stream each have a main track, for their instants and the
 * first table that pairs by thread, and one more for each other table.
 *
 * A track has the same uuid in every part, and is described in each that uses it.
 */
#ifndef CTFFS_TIMELINE_TRACKS_H
#define CTFFS_TIMELINE_TRACKS_H

#include "engine/driver.h"
#include "timeline/shown_threads.h"

struct tracks {
	const struct numbering *numbering;
	const struct plan *plan;
	struct buffer *out;
	size_t main_table;
	struct id_map indexes; /* of those that are described: into @uuids, plus one */
	VECTOR(uint64_t) uuids;
	struct buffer name;
	struct shown_threads threads;
};

void tracks_init(struct tracks *tracks, const struct numbering *numbering, const struct plan *plan,
		 struct buffer *out);
void tracks_deinit(struct tracks *tracks);

/* Each returns a uuid. */

/* Of @event, which is shown at @key. */
uint64_t tracks_of_instant(struct tracks *tracks, const struct chapter_event *event, int64_t key);

uint64_t tracks_of_span(struct tracks *tracks, const struct span_row *row);

/* Describes a track that has no spans, in the group @parent or 0. Lanes of one name show as one. */
uint64_t track_put_named(struct buffer *out, uint64_t parent, const char *name, size_t lane);

#endif
