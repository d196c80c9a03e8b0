/* Which rows a path leaves. Trackers see every event, and then rows are picked. Immutable. */
#ifndef CTFFS_ENGINE_SCOPE_H
#define CTFFS_ENGINE_SCOPE_H

#include "engine/span.h"
#include "threads/thread_choice.h"

struct row_scope {
	int64_t from, until; /* keys, both included */
	bool *streams; /* by rank, of the ending event; NULL for all. Owned */
	bool *traces; /* like meanings.traces: those that have any of @streams. Likewise */
	struct thread_choice *threads; /* of the row; NULL for all. Likewise */
};

#define SCOPE_ALL ((struct row_scope){ INT64_MIN, INT64_MAX })

void row_scope_deinit(struct row_scope *scope);

static ALWAYS_INLINE bool scope_has_thread(const struct row_scope *scope, uint32_t thread,
					   int64_t key)
{
	return !scope->threads || thread_choice_has(scope->threads, thread, key);
}

/* @end is the key where it ends, or turns out not to. */
static ALWAYS_INLINE bool scope_has(const struct row_scope *scope, const struct span *span,
				    size_t stream, int64_t end, bool takes_overlaps)
{
	return end >= scope->from && (takes_overlaps ? span->begin.key : end) <= scope->until &&
	       (!scope->streams || scope->streams[stream]) &&
	       scope_has_thread(scope, span->thread, MIN(end, scope->until));
}

static inline bool scope_has_trace(const struct row_scope *scope, uint32_t trace)
{
	return !scope->traces || scope->traces[trace];
}

/*
 * A hash of what it picks of the rows that end in @chapter, which may be the one after the last. So
 * windows that hold a whole chapter share what is made of it.
 */
uint64_t scope_hash(const struct row_scope *scope, const struct schedule *schedule, size_t chapter);

#endif
