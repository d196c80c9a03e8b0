/* Interleaves the rendered lines of several streams by key, without moving their text. */
#ifndef CTFFS_VIEW_MERGE_H
#define CTFFS_VIEW_MERGE_H

#include "base/vector.h"

struct rendered_line {
	int64_t key;
	uint64_t end; /* in the text, where the line after it starts */
};

/* One stream's lines. Not empty. */
struct line_run {
	const struct rendered_line *next, *end;
	uint64_t start; /* of the next line, in the text */
};

/* Lines in a row in both the text and the merged order. */
struct slice {
	uint64_t text_end;
	uint64_t end; /* in the merged order */
};

/*
 * Uses up @runs, of which earlier ones win ties. Returns how many @slices it made: at most one a
 * line.
 */
size_t merge_line_runs(struct line_run *runs, size_t count, struct slice *slices);

#endif
