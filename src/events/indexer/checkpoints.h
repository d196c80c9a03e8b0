/*
 * The state of passes over the trace, by a hash of all that it depends on, for later passes and
 * snapshots to go on from. Those unused for longest are forgotten. Thread-safe.
 */
#ifndef CTFFS_INDEXER_CHECKPOINTS_H
#define CTFFS_INDEXER_CHECKPOINTS_H

#include "base/interrupt.h"
#include "indexer/index_context.h"

/* Replaces the contents of @ret. */
static inline bool checkpoint_get(struct index_context *context, uint64_t key, struct buffer *ret)
{
	SCOPED_LOCK(&context->mutex);
	return buffer_cache_get(&context->checkpoints, key, ret);
}

static inline void checkpoint_put(struct index_context *context, uint64_t key,
				  const struct buffer *state)
{
	SCOPED_LOCK(&context->mutex);
	buffer_cache_set(&context->checkpoints, key, state);
}

#endif
