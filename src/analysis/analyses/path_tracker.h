/* The rows of spans/states, with all else that a critical path follows: forks and packets. */
#ifndef CTFFS_ANALYSES_PATH_TRACKER_H
#define CTFFS_ANALYSES_PATH_TRACKER_H

#include "engine/engine.h"
#include "system/wake_cause.h"

/* What a thread does for some time. The first kinds are blocks, by their enum wake_reason. */
enum {
	PATH_RUNNING = REASON_INTERRUPT + 1,
	PATH_RUNNABLE,
	PATH_UNBORN, /* all the time before it first can run */
	PATH_SENDS, /* no state: it sends a segment at @end. Its thread may be unknown */
};

struct path_state {
	int64_t begin, end; /* keys; the second is not included */
	uint32_t thread;
	uint32_t next; /* the waker, sender or parent whose path it has; or THREAD_NONE */
	uint8_t kind;
	bool is_doubtful;
	bool is_before_life; /* it ends with the first wake of its thread */
	bool is_untold; /* no state is known. Any part of it that has a gap is doubtful */
};

/* Where and when a segment was sent. */
struct path_send {
	int64_t key;
	uint32_t stream; /* its rank, or STREAM_NONE for no segment */
	uint32_t thread; /* once it is looked up */
};

/* Of a loaded engine. */
struct span_table *path_table(struct engine *engine);

/*
 * Of a fresh row of that table, with any outcome. @send is that of PATH_SENDS, or of the segment
 * that was sent during a block and then ended it.
 */
struct path_state path_state_of_row(const struct span_row *row, struct path_send *send);

#endif
