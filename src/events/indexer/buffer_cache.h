/*
 * Buffers by key, within a limit, of which those used longest ago go first. Buffers that are made
 * for one later use may be put as a batch, which pushes out the buffers of others but not its own:
 * it will be used from its start. A zeroed cache is empty, and takes nothing. Not thread-safe.
 */
#ifndef CTFFS_INDEXER_BUFFER_CACHE_H
#define CTFFS_INDEXER_BUFFER_CACHE_H

#include "base/buffer.h"
#include "base/map.h"

struct buffer_cache {
	size_t limit, used; /* in bytes */
	struct map by_key;
	struct cached_buffer *oldest, *newest;
};

void buffer_cache_deinit(struct buffer_cache *cache);

bool buffer_cache_has(const struct buffer_cache *cache, uint64_t key);

/* Moves the buffer of @key, if there is one, to the empty @ret. */
bool buffer_cache_take(struct buffer_cache *cache, uint64_t key, struct buffer *ret);

/* Whether a buffer of @batch is worth making. */
bool buffer_cache_has_room(const struct buffer_cache *cache, uint64_t batch);

/* Takes over @buffer if it has room, which the last may exceed; else leaves it. */
void buffer_cache_put(struct buffer_cache *cache, uint64_t key, uint64_t batch,
		      struct buffer *buffer);

/* For buffers that are used again and again. Both copy; getting replaces the contents of @ret. */
bool buffer_cache_get(struct buffer_cache *cache, uint64_t key, struct buffer *ret);
void buffer_cache_set(struct buffer_cache *cache, uint64_t key, const struct buffer *data);

#endif
