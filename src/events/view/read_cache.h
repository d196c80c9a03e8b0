/*
 * The part of `cache=` that open files fill with what they have rendered. Thread-safe.
 *
 * A holder says how much it has, and plans by its share. When the sum is over the limit all the
 * same, the holders that were read longest ago are emptied, whichever files they belong to.
 */
#ifndef CTFFS_VIEW_READ_CACHE_H
#define CTFFS_VIEW_READ_CACHE_H

#include "indexer/index_context.h"

struct cache_holder {
	/* Frees what it can and charges the rest. Any thread calls it, with no lock held. */
	void (*evict)(struct cache_holder *holder);

	/* For the cache's use; zeroed at first. */
	size_t bytes;
	uint64_t period; /* in which it last asked for its share, or 0 */
	bool is_evicting;
	TAILQ_ENTRY(cache_holder) link;
};

struct read_cache {
	struct index_context *context;
	size_t size; /* all of `cache=` */
	atomic_size_t used; /* by the holders */
	atomic_size_t pinned; /* by open files, for as long as they are open */

	pthread_mutex_t mutex; /* over the rest, and over the holders' members */
	pthread_cond_t evicted;
	TAILQ_HEAD(, cache_holder) holders; /* those with bytes, the least recently read first */
	size_t holder_count;
	/* A period ends when @size bytes have been read in it. */
	uint64_t period, bytes_read;
	size_t sharers[2]; /* of this period and the one before, by its parity */
	unsigned int turns_taken;
	pthread_cond_t turn_ended;
};

void read_cache_init(struct read_cache *cache, struct index_context *context, size_t size);
void read_cache_deinit(struct read_cache *cache);

/* What the holders may have: all that the index's caches leave, and at least a quarter. */
size_t read_cache_limit(struct read_cache *cache);

/* The limit, divided among the holders that have asked for their share lately. */
size_t read_cache_share(struct read_cache *cache, struct cache_holder *holder);

/* @holder now has @bytes. Call it under whatever lock keeps that true. */
void read_cache_charge(struct read_cache *cache, struct cache_holder *holder, size_t bytes);

/* After @bytes were read from @holder, with no lock held: evicts others while there is too much. */
void read_cache_note_read(struct read_cache *cache, struct cache_holder *holder, size_t bytes);

/*
 * Around work whose own memory is not charged, with no lock held. The kernel reads ahead in dozens
 * of files at once, each on a thread of its own; only about as many as there are workers may work.
 */
struct error *read_cache_take_turn(struct read_cache *cache);
void read_cache_end_turn(struct read_cache *cache);

/* Before @holder is freed, with no lock held. It is not evicted afterwards. */
void read_cache_leave(struct read_cache *cache, struct cache_holder *holder);

#endif
