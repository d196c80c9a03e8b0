/* The process in whose address space an event's addresses are. */
#ifndef CTFFS_SYMBOLS_CALLER_H
#define CTFFS_SYMBOLS_CALLER_H

#include "symbols/mappings.h"
#include "threads/thread_cursor.h"

/* For an event that does not name it. ID_NONE if the schedule does not either. */
static inline int64_t process_of_thread(const struct schedule *schedule, struct thread_cache *cache,
					struct thread_id thread, int64_t key)
{
	if (!thread_is_known(thread))
		return thread.tid;
	const struct thread_record *record =
		thread_cache_find(cache, &schedule->threads, thread, key);
	return record ? record->pid : ID_NONE;
}

static inline int64_t process_at_hand(const struct thread_cursor *cursor,
				      struct thread_cache *cache)
{
	int64_t pid = event_pid(cursor->event, cursor->meaning, cursor->trace);
	return pid != ID_NONE
		       ? pid
		       : process_of_thread(cursor->schedule, cache, cursor->thread, cursor->key);
}

/* Of a function's entry or exit. */
static inline struct code_address code_address_at_hand(const struct thread_cursor *cursor,
						       struct thread_cache *cache)
{
	int64_t address = event_integer(cursor->event, cursor->meaning->arguments[ARG_NUMBER]);
	return (struct code_address){ cursor->meaning->trace, process_at_hand(cursor, cache),
				      (uint64_t)address, cursor->key };
}

#endif
