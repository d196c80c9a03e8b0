/* The cache's mutex is taken after any holder's lock, and is never held while one is evicted. */
#include "view/read_cache.h"

#include <assert.h>

#include "base/interrupt.h"

/* So that a holder's period of 0 is neither this one nor the one before. */
#define FIRST_PERIOD 2

void read_cache_init(struct read_cache *cache, struct index_context *context, size_t size)
{
	*cache = (struct read_cache){ .context = context, .size = size, .period = FIRST_PERIOD };
	pthread_mutex_init(&cache->mutex, NULL);
	pthread_cond_init(&cache->evicted, NULL);
	pthread_cond_init(&cache->turn_ended, NULL);
	TAILQ_INIT(&cache->holders);
}

void read_cache_deinit(struct read_cache *cache)
{
	assert(!cache->used && !cache->pinned);
	pthread_cond_destroy(&cache->turn_ended);
	pthread_cond_destroy(&cache->evicted);
	pthread_mutex_destroy(&cache->mutex);
}

size_t read_cache_limit(struct read_cache *cache)
{
	struct index_context *context = cache->context;
	SCOPED_LOCK(&context->mutex);
	size_t others = cache->pinned + context->block_bytes + context->selection_bytes +
			context->saved_events.used + context->seek_notes.used;
	return MAX(cache->size - MIN(others, cache->size), cache->size / 4);
}

static void stop_sharing(struct read_cache *cache, struct cache_holder *holder)
{
	if (holder->period + 1 >= cache->period)
		cache->sharers[holder->period % 2]--;
	holder->period = 0;
}

size_t read_cache_share(struct read_cache *cache, struct cache_holder *holder)
{
	size_t limit = read_cache_limit(cache);
	SCOPED_LOCK(&cache->mutex);
	stop_sharing(cache, holder);
	holder->period = cache->period;
	cache->sharers[holder->period % 2]++;
	return limit / (cache->sharers[0] + cache->sharers[1]);
}

static void set_bytes(struct read_cache *cache, struct cache_holder *holder, size_t bytes)
{
	if (bytes && !holder->bytes) {
		TAILQ_INSERT_TAIL(&cache->holders, holder, link);
		cache->holder_count++;
	} else if (!bytes && holder->bytes) {
		TAILQ_REMOVE(&cache->holders, holder, link);
		cache->holder_count--;
	}
	cache->used += bytes - holder->bytes;
	holder->bytes = bytes;
}

void read_cache_charge(struct read_cache *cache, struct cache_holder *holder, size_t bytes)
{
	SCOPED_LOCK(&cache->mutex);
	set_bytes(cache, holder, bytes);
}

static void move_last(struct read_cache *cache, struct cache_holder *holder)
{
	TAILQ_REMOVE(&cache->holders, holder, link);
	TAILQ_INSERT_TAIL(&cache->holders, holder, link);
}

/* Unlocks the cache meanwhile. */
static void evict(struct read_cache *cache, struct cache_holder *holder)
{
	holder->is_evicting = true;
	pthread_mutex_unlock(&cache->mutex);
	holder->evict(holder);
	pthread_mutex_lock(&cache->mutex);
	holder->is_evicting = false;
	pthread_cond_broadcast(&cache->evicted);
}

void read_cache_note_read(struct read_cache *cache, struct cache_holder *holder, size_t bytes)
{
	size_t limit = read_cache_limit(cache);
	SCOPED_LOCK(&cache->mutex);
	cache->bytes_read += bytes;
	if (cache->bytes_read >= cache->size) {
		cache->bytes_read = 0;
		cache->sharers[++cache->period % 2] = 0;
	}
	if (holder->bytes)
		move_last(cache, holder);
	for (size_t tries = cache->holder_count; tries && cache->used > limit; tries--) {
		struct cache_holder *oldest = TAILQ_FIRST(&cache->holders);
		/* One that is being read keeps its bytes, and is not tried again. */
		move_last(cache, oldest);
		if (oldest != holder && !oldest->is_evicting)
			evict(cache, oldest);
	}
}

struct error *read_cache_take_turn(struct read_cache *cache)
{
	SCOPED_LOCK(&cache->mutex);
	while (cache->turns_taken > pool_threads(cache->context->pool)) {
		TRY(interrupt_check());
		interrupt_wait(&cache->turn_ended, &cache->mutex);
	}
	cache->turns_taken++;
	return NULL;
}

void read_cache_end_turn(struct read_cache *cache)
{
	SCOPED_LOCK(&cache->mutex);
	cache->turns_taken--;
	pthread_cond_signal(&cache->turn_ended);
}

void read_cache_leave(struct read_cache *cache, struct cache_holder *holder)
{
	SCOPED_LOCK(&cache->mutex);
	while (holder->is_evicting)
		pthread_cond_wait(&cache->evicted, &cache->mutex);
	stop_sharing(cache, holder);
	set_bytes(cache, holder, 0);
}
