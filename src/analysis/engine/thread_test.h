/* Picks the events of some threads, for a selection. */
#ifndef CTFFS_ENGINE_THREAD_TEST_H
#define CTFFS_ENGINE_THREAD_TEST_H

#include "engine/engine.h"
#include "threads/thread_choice.h"

/*
 * For the threads that all @count lists have, and keys from @from to @until. It copies the lists,
 * and decodes nothing until it is prepared. @engine is loaded, and must outlive it.
 */
struct event_test *thread_test_create(struct engine *engine, const struct thread_list *lists,
				      size_t count, int64_t from, int64_t until);

#endif
