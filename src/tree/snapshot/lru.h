/* Shared objects by key, of which the least recently used are dropped. Not thread-safe. */
#ifndef CTFFS_SNAPSHOT_LRU_H
#define CTFFS_SNAPSHOT_LRU_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

/* A kind of object that counts its references. */
struct lru_ops {
	/* With one reference. It runs under a lock, so it leaves decoding to whoever uses it. */
	struct error *(*create)(const void *arg, void **ret);
	void (*get)(void *object);
	void (*put)(void *object);
	/* In bytes, now; another thread may be adding to it. */
	size_t (*memory)(const void *object);
};

/* Set the first two members, and zero the rest. */
struct lru {
	const struct lru_ops *ops;
	size_t memory_limit; /* for all but the latest object */
	VECTOR(struct lru_entry) entries; /* the most recently used last */
};

void lru_deinit(struct lru *lru);

/* The object of @key, created from @arg if need be, with a reference of the caller's. */
struct error *lru_get(struct lru *lru, const struct buffer *key, const void *arg, void **ret);

#endif
