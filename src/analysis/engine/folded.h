/* Adds up the rows of a tracker as folded stacks, the input of flame graphs. */
#ifndef CTFFS_ENGINE_FOLDED_H
#define CTFFS_ENGINE_FOLDED_H

#include "engine/engine.h"
#include "engine/scope.h"

#define DOUBTFUL_FRAME "[doubtful]"

struct folded_rows {
	/* A row's name is its frames from the outermost, each before a NUL. */
	const struct tracker *tracker;
	/* Of the name of a fresh row, so that each need be made only once. */
	uint64_t (*hash_name)(const struct span_row *row);
	/* Optional: the key up to which a row counts. Otherwise those that end count whole. */
	int64_t (*counts_until)(const struct schedule *schedule, const struct span_row *row);
};

/* The name that it ended with, since many threads take theirs only once they run. */
struct text folded_thread_name(const struct thread_table *threads, uint32_t thread);

/*
 * Appends the time of the rows in the window, under their threads' names. Doubtful time is under
 * DOUBTFUL_FRAME. It can be interrupted.
 */
struct error *folded_write(struct engine *engine, const struct folded_rows *rows,
			   const struct row_scope *scope, struct buffer *out);

#endif
