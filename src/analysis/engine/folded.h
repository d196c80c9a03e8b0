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

/* The name that it ended with, since many threads take theirs only once they run. */
struct text folded_thread_name(const struct thread_table *threads, uint32_t thread);

/*
 * Appends the time in the window of the rows that end, under their threads' names. Doubtful time
 * is under a frame [doubtful]. It can be interrupted.
 */
struct error *folded_write(struct engine *engine, const struct tracker *tracker,
			   const struct row_scope *scope, struct buffer *out);

#endif
