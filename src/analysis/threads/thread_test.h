/* Picks the events of some threads, for a selection. */
#ifndef CTFFS_THREADS_THREAD_TEST_H
#define CTFFS_THREADS_THREAD_TEST_H

#include "threads/thread_choice.h"

/*
 * For the threads that all @count lists have, and keys from @from to @until. It copies the lists,
 * and decodes nothing until it is prepared. @schedule must outlive it.
 */
struct event_test *thread_test_create(struct schedule *schedule, const struct thread_list *lists,
				      size_t count, int64_t from, int64_t until);

#endif
