/*
 * The lines of a file between two cuts. Segments do not depend on one another, so they render on
 * any thread, before their offsets are known.
 */
#ifndef CTFFS_VIEW_SEGMENT_H
#define CTFFS_VIEW_SEGMENT_H

#include "select/selection.h"
#include "view/block_merger.h"
#include "view/merge.h"
#include "view/stream_stops.h"

/* A segment takes about this much memory for each byte of its text. */
#define SEGMENT_OVERHEAD 1.75

/* What the segments in a row have in common. */
struct segment_source {
	const struct selection *selection;
	const bool *wanted; /* see selection_wanted() */
	enum layout layout;
	bool is_measured; /* the sizes of blocks are those of their lines */
	struct stream_stops *stops;
};

struct segment {
	struct task task; /* renders it */
	const struct segment_source *source;
	struct merge_pos begin, end;
	struct view_blocks blocks;
	uint64_t expected_size;
	size_t text_limit; /* past this, rendering fails; there is none at first */

	/* Once it is rendered. */
	struct error *error;
	struct problems problems; /* that it met; its owner tells the trace index */
	struct buffer text;
	VECTOR(struct slice) slices;
	VECTOR(struct rendered_line) lines;
};

struct segment *segment_create(const struct segment_source *source);
void segment_destroy(struct segment *segment);

/* Not while it may be rendering. */
size_t segment_memory(const struct segment *segment);

/* The size at which segments are cheapest, while @merger's open blocks are typical. */
static inline uint64_t segment_best_size(const struct block_merger *merger)
{
	/* Each stream takes a few system calls and new prefixes, so it grows with their number. */
	return 768 * KIB + 64 * KIB * merger->open.list.count;
}

/*
 * Makes @segment, which may have been used before, the lines from @begin to before @end. No block
 * that starts before @end may be waiting in @merger. Closes those that end by then.
 */
void segment_plan(struct segment *segment, struct block_merger *merger, struct merge_pos begin,
		  struct merge_pos end);

/* Copies bytes from @offset of the segment. */
void segment_copy(const struct segment *segment, uint64_t offset, size_t size, char *out);

#endif
