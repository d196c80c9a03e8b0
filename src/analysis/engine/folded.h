/* Adds up the rows of a tracker as folded stacks, the input of flame graphs. */
#ifndef CTFFS_ENGINE_FOLDED_H
#define CTFFS_ENGINE_FOLDED_H

#include "engine/engine.h"
#include "engine/scope.h"

/* Its values begin with one. A row's name is its frames from the outermost, each before a NUL. */
struct folded_span {
	struct span span;
	uint64_t name_hash; /* so that each name need be made only once */
};

/*
 * Appends the time in the window of the rows that end, under their threads' names. Doubtful time
 * is under a frame [doubtful]. It can be interrupted.
 */
struct error *folded_write(struct engine *engine, const struct tracker *tracker,
			   const struct row_scope *scope, struct buffer *out);

#endif
