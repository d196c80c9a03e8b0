/* The threads that the threads/ and processes/ directories of a path leave. */
#ifndef CTFFS_THREADS_THREAD_CHOICE_H
#define CTFFS_THREADS_THREAD_CHOICE_H

#include "threads/schedule.h"

/* One directory's name: numbers and names with commas between them, and with %XX for any byte. */
struct thread_list {
	const char *text;
	bool of_processes;
};

/* Needs no trace. Fails with EINVAL. */
struct error *thread_list_check(const struct thread_list *list);

uint64_t thread_lists_key(const struct thread_list *lists, size_t count);

/* Immutable. */
struct thread_choice {
	const struct thread_table *threads;
	bool *is_chosen; /* by record */
	bool takes_processes; /* events whose thread is unknown count, if their process is known */
	uint64_t key; /* a hash of the lists */
};

/*
 * The threads that all @count lists have, in a loaded schedule. Fails with ENOENT if some item is
 * not in the trace. @choice needs thread_choice_deinit() either way.
 */
struct error *thread_choice_init(struct thread_choice *choice, const struct schedule *schedule,
				 const struct thread_list *lists, size_t count);
void thread_choice_deinit(struct thread_choice *choice);

/* @record is that of @thread, or NULL. */
static inline bool thread_choice_has(const struct thread_choice *choice, struct thread_id thread,
				     const struct thread_record *record)
{
	return record && choice->is_chosen[record - choice->threads->records.items] &&
	       (!thread.is_process || choice->takes_processes);
}

#endif
