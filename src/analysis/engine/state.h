/*
 * All that a tracker remembers: plain values by key. The engine saves and restores it, so a tracker
 * has no code for that. Not thread-safe.
 *
 * It comes in two halves. A value moves to the first when the chapter at hand first asks for it,
 * and is noted in the chapter's *checkpoint* as it was then. So a checkpoint has just what its
 * chapter needs, and costs no more than that chapter however much else is open.
 */
#ifndef CTFFS_ENGINE_STATE_H
#define CTFFS_ENGINE_STATE_H

#include "base/delta.h"
#include "engine/state_table.h"

struct state {
	struct state_table touched, rest;
	struct buffer checkpoint;
	uint64_t last_noted[DELTA_MOST_SIZE / sizeof(uint64_t)];
	bool is_frozen; /* while it is being listed, nothing moves */
};

/* For trackers. A value stays put until it is removed. */

/* For state_find(). */
void *state_find_untouched(struct state *state, struct state_key key);

/* NULL if there is none. */
static ALWAYS_INLINE void *state_find(struct state *state, struct state_key key)
{
	void *value = state_table_find(&state->touched, key);
	return value || !state->rest.count ? value : state_find_untouched(state, key);
}

/* Of a key that state_find() has just not found. The value is zeroed. */
static inline void *state_add(struct state *state, struct state_key key)
{
	return state_table_add(&state->touched, key);
}

static ALWAYS_INLINE void *state_obtain(struct state *state, struct state_key key)
{
	void *value = state_find(state, key);
	return value ? value : state_add(state, key);
}

static inline void state_remove(struct state *state, void *value)
{
	state_table_remove(&state->touched, value);
}

/* The bytes that go with @value, if the tracker has asked for any. */
static inline struct buffer *state_bytes(const struct state *state, const void *value)
{
	return state_table_bytes(&state->touched, value);
}

/* For the engine. */

void state_init(struct state *state, size_t value_size, bool has_bytes);

/* It is then empty, and can be used again. */
void state_deinit(struct state *state);

void state_begin_chapter(struct state *state);

/* Back to where that chapter began. */
void state_undo_chapter(struct state *state);

/* Calls @visit for each value, in no order. */
void state_list(struct state *state, void (*visit)(void *arg, void *value), void *arg);

/* Appends a checkpoint that has every value. */
void state_encode_all(struct state *state, struct buffer *out);

static inline size_t state_count(const struct state *state)
{
	return state->touched.count + state->rest.count;
}

static inline size_t state_memory(const struct state *state)
{
	return state_table_memory(&state->touched) + state_table_memory(&state->rest) +
	       state->checkpoint.capacity;
}

#endif
