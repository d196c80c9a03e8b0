/*
 * A test that a later room gives a selection, and that may depend on where an event stands among
 * the others, as its thread does. Thread-safe, and shared by counting references.
 */
#ifndef CTFFS_SELECT_EVENT_TEST_H
#define CTFFS_SELECT_EVENT_TEST_H

#include <stdatomic.h>

#include "base/error.h"
#include "event/event.h"
#include "select/merge_pos.h"

struct event_test;

struct event_test_ops {
	/* Does what takes long, unless that is done. It comes first, and can be interrupted. */
	struct error *(*prepare)(struct event_test *test);
	/* The stream of @pos is a rank. */
	bool (*accepts)(const struct event_test *test, struct event *event,
			const struct merge_pos *pos);
	void (*destroy)(struct event_test *test);
};

/* Implementations embed one. */
struct event_test {
	const struct event_test_ops *ops;
	atomic_uint references;
	uint64_t key; /* a hash of what it asks */
	/* Once it is prepared. */
	uint64_t answer_key; /* a hash of all that its answers depend on */
	atomic_size_t memory;
};

static inline struct event_test *event_test_get(struct event_test *test)
{
	if (test)
		test->references++;
	return test;
}

static inline void event_test_put(struct event_test *test)
{
	if (test && !--test->references)
		test->ops->destroy(test);
}

#endif
