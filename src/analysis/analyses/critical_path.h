/* What one thread's time depended on, at each moment of a window. Immutable. */
#ifndef CTFFS_ANALYSES_CRITICAL_PATH_H
#define CTFFS_ANALYSES_CRITICAL_PATH_H

#include "analyses/path_states.h"

/* For as long as one thread is the one whose path it is. */
struct path_root {
	int64_t begin, end;
	uint32_t thread;
};

struct critical_path {
	const struct path_index *index;
	int64_t from, end; /* keys; the second is not included */
	VECTOR(struct path_root) roots; /* those in the window, in order */
	size_t first_chapter, end_chapter; /* in which rows may begin */
	uint64_t hash; /* of all that its rows depend on */
};

/*
 * Of a loaded engine, which must outlive it. Fails with EINVAL if @scope has several threads at
 * once. It can be interrupted, and needs critical_path_deinit() either way.
 */
struct error *critical_path_init(struct critical_path *path, struct engine *engine,
				 const struct row_scope *scope);
void critical_path_deinit(struct critical_path *path);

/* It lasts for one call. */
struct path_row {
	int64_t begin, end;
	uint32_t thread;
	const struct thread_identity *identity;
	unsigned int kind; /* an index into path_kind_names */
	bool is_doubtful;
	/* From the root on, each waits for the next, and the last for @thread. */
	const uint32_t *waiters;
	size_t waiter_count;
};

extern const char *const path_kind_names[PATH_UNBORN];

/* Consumers embed one. */
struct path_sink {
	/* False: it wants no more. */
	bool (*take)(struct path_sink *sink, const struct path_row *row);
};

/* Gives the rows that begin in @chapter, in order. Thread-safe, and can be interrupted. */
struct error *critical_path_walk(const struct critical_path *path, size_t chapter,
				 struct path_sink *sink);

#endif
