/* The threads that the threads/ and processes/ directories of a path leave. */
#ifndef CTFFS_THREADS_THREAD_CHOICE_H
#define CTFFS_THREADS_THREAD_CHOICE_H

#include "threads/schedule.h"

/* One directory's name: numbers and names with commas between them, and with %XX for any byte. */
struct thread_list {
	const char *text;
	bool of_processes;
	const struct stream_set *host; /* whose threads it means; NULL for any. Not owned */
};

/* Needs no trace. Fails with EINVAL. */
struct error *thread_list_check(const struct thread_list *list);

uint64_t thread_lists_hash(const struct thread_list *lists, size_t count);

/* Immutable. */
struct thread_choice {
	const struct schedule *schedule;
	/*
	 * By thread, for its first identity; and then by change, since that may be of a tid or
	 * pid.
	 */
	bool *is_chosen;
	uint64_t hash; /* of the lists */
	uint64_t *chapter_hashes; /* NULL unless following */
};

/*
 * The threads that all @count lists have, in a loaded schedule. Fails with ENOENT if some item is
 * not in the trace.
 */
struct error *thread_choice_create(const struct schedule *schedule, const struct thread_list *lists,
				   size_t count, struct thread_choice **ret);
void thread_choice_destroy(struct thread_choice *choice);

static inline bool thread_choice_has(const struct thread_choice *choice, uint32_t thread,
				     int64_t key)
{
	const struct thread_table *table = &choice->schedule->threads;
	uint32_t change = thread_change_at(table, thread, key);
	return choice->is_chosen[change ? table->threads.count + change : thread];
}

/* A hash of which threads up to the end of @chapter are chosen, which a later name can change. */
uint64_t thread_choice_hash(const struct thread_choice *choice, size_t chapter);

#endif
