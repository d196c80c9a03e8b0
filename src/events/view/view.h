/*
 * A selection as one text file: its size, and what it takes to find any offset in it.
 *
 * No line depends on its neighbours, so sizes add up. Lines are in merged order (merge_pos.h). The
 * offset of a cut is the sum of the blocks that end before it, plus a part of at most one block a
 * stream. In this room, a merge_pos counts only the streams that have lines: it indexes
 * view.streams. Immutable.
 */
#ifndef CTFFS_VIEW_VIEW_H
#define CTFFS_VIEW_VIEW_H

#include "select/merge_pos.h"
#include "select/selection.h"

/* A run of blocks that has lines in the view. */
struct view_run {
	const struct selected_run *selected;
	uint64_t before; /* the bytes of its stream's earlier runs */
};

struct view_stream {
	const struct stream_index *stream_index;
	size_t mount_bytes;
	VECTOR(struct view_run) runs; /* not empty */
	uint64_t size;
};

/* Where a run starts. @bound, the bytes of all runs that start earlier, is at least its offset. */
struct seek_point {
	struct merge_pos pos;
	uint64_t bound;
};

struct view {
	struct selection *selection;
	struct table *table; /* or NULL */
	enum layout layout;
	bool *wanted; /* see selection_wanted() */
	uint64_t hash; /* of all that the lengths of its lines depend on */
	struct buffer header;
	uint64_t size; /* with the header; other sizes and offsets here are without it */
	VECTOR(struct view_stream) streams;
	VECTOR(struct seek_point) seek_points; /* in order */
};

/* Of @table's events, or all if it is NULL. Measures the selection, and keeps a reference to it. */
struct error *view_create(struct selection *selection, struct table *table, enum layout layout,
			  struct view **ret);
void view_destroy(struct view *view);

/* Makes @wanted, @hash and @seek_points, which stat() does not need. Call it once, before reads. */
void view_prepare_reads(struct view *view);

/*
 * What seeks have learned about a part of the view, for later ones: in any view of the same lines,
 * while the mount's cache has room. Taking removes it, and putting leaves @note empty if it is
 * kept.
 */
bool view_take_note(const struct view *view, uint64_t part, struct buffer *ret);
void view_put_note(const struct view *view, uint64_t part, struct buffer *note);

/* Without its selection's. */
size_t view_memory(const struct view *view);

/* How long the lines are, in @view, of events of @stream that have the totals @encoded. */
uint64_t view_bytes(const struct view *view, const struct view_stream *stream,
		    struct encoded_totals encoded);

#endif
