/* Finds the lines that some bytes of a view are in, by measuring part of one block a stream. */
#ifndef CTFFS_VIEW_SEEK_H
#define CTFFS_VIEW_SEEK_H

#include "view/block_sources.h"
#include "view/stream_stops.h"

struct line_range {
	struct merge_pos begin, end;
	uint64_t offset; /* of @begin */
};

/*
 * Finds a few lines that have the bytes from @offset to before @end. @merger is fresh from
 * merge_view_blocks() for @offset, and is left with their blocks open. @stops, unless NULL, learn
 * where each stream's lines start from there on.
 */
struct error *seek_lines(const struct view *view, struct block_merger *merger, uint64_t offset,
			 uint64_t end, struct stream_stops *stops, struct line_range *ret);

/* The key of the line that has byte @offset, which counts from the end of the header. */
struct error *seek_key(const struct view *view, uint64_t offset, int64_t *ret);

#endif
