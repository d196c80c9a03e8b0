/*
 * Work ahead: tasks that the workers run while their owner takes the results in order. Each has one
 * of a fixed number of slots, so the owner can keep its buffers by slot. Not thread-safe.
 */
#ifndef CTFFS_BASE_TASK_RING_H
#define CTFFS_BASE_TASK_RING_H

#include "base/pool.h"
#include "base/util.h"

/* One sink does not keep up with more workers than 16. */
#define MOST_RING_WORKERS 16
#define MOST_RING_SLOTS (MOST_RING_WORKERS + 2)

struct task_ring {
	struct pool *pool;
	size_t size;
	size_t joined, submitted; /* task n has slot n % size */
	struct task *tasks[MOST_RING_SLOTS];
};

/* With a slot for each worker, and one or two @spare. */
static inline struct task_ring task_ring_for(struct pool *pool, size_t spare)
{
	unsigned int threads = pool_threads(pool);
	return (struct task_ring){ pool,
				   threads > 1 ? MIN(threads, MOST_RING_WORKERS) + spare : 1 };
}

static inline size_t task_ring_pending(const struct task_ring *ring)
{
	return ring->submitted - ring->joined;
}

static inline bool task_ring_has_room(const struct task_ring *ring)
{
	return task_ring_pending(ring) < ring->size;
}

/* That of the task that is submitted next. */
static inline size_t task_ring_free_slot(const struct task_ring *ring)
{
	return ring->submitted % ring->size;
}

static inline void task_ring_submit(struct task_ring *ring, struct task *task)
{
	ring->tasks[ring->submitted++ % ring->size] = task;
	pool_submit(ring->pool, task);
}

/* Waits for the oldest task, and returns its slot. */
static inline size_t task_ring_join(struct task_ring *ring)
{
	size_t slot = ring->joined++ % ring->size;
	pool_join(ring->pool, ring->tasks[slot]);
	return slot;
}

/* The latest go first, so that no worker begins one meanwhile. */
static inline void task_ring_cancel(struct task_ring *ring)
{
	while (task_ring_pending(ring))
		pool_cancel(ring->pool, ring->tasks[--ring->submitted % ring->size]);
}

#endif
