/*
 * Small records by key, in memory and across snapshots, for when the store has none: without an
 * index, and while following. Those unused for longest go first. A zeroed cache is empty. Not
 * thread-safe.
 */
#ifndef CTFFS_INDEXER_RECORD_CACHE_H
#define CTFFS_INDEXER_RECORD_CACHE_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/map.h"

struct record_generation {
	struct map records;
	struct arena arena;
};

struct record_cache {
	/* When @recent is full it takes the place of @older. A record that is found moves up. */
	struct record_generation recent, older;
};

void record_cache_deinit(struct record_cache *cache);

/* Replaces the contents of @ret. */
bool record_cache_get(struct record_cache *cache, uint64_t key, struct buffer *ret);
void record_cache_put(struct record_cache *cache, uint64_t key, const struct buffer *data);

#endif
