/*
 * The state of any thread at any moment, with its true end and whom it waited for.
 *
 * A state that holds during a chapter either lies within it, or crosses a cut. Those that cross are
 * few, about one for each thread that a chapter names, and the index keeps them all. The others
 * come from running that one chapter.
 */
#ifndef CTFFS_ANALYSES_PATH_STATES_H
#define CTFFS_ANALYSES_PATH_STATES_H

#include "analyses/path_tracker.h"
#include "engine/driver.h"

/* From a thread's first state to the end of its last. It is empty if there are none. */
struct life {
	int64_t begin, end;
	uint32_t parent; /* if its fork is in the trace */
	bool birth_is_doubtful;
};

/* By thread and then time. */
struct state_list {
	VECTOR(struct path_state) list;
};

/* Immutable, and thread-safe. */
struct path_index {
	struct plan plan;
	struct life *lives; /* by thread; empty for one that only its first chapter knows */
	struct state_list crossing;
	VECTOR(struct path_send) sends; /* in order */
};

/* It lasts as long as @engine. Making it takes a pass over the trace, and can be interrupted. */
struct error *path_index_load(struct engine *engine, const struct path_index **ret);

/* Set the first two members, and zero the rest. Not thread-safe. */
struct chapter_states {
	const struct path_index *index;
	size_t chapter;
	bool is_loaded;
	struct state_list inner;
};

void chapter_states_deinit(struct chapter_states *states);

/* Of such a thread, in its first chapter. It can be interrupted. */
struct error *chapter_states_find_life(struct chapter_states *states, uint32_t thread,
				       struct life *ret);

/* Of a @key in the chapter. It may be an untold one. It can be interrupted. */
struct error *chapter_states_find(struct chapter_states *states, uint32_t thread, int64_t key,
				  struct path_state *ret);

#endif
