/*
 * Threads as Perfetto knows them. One part has its own.
 *
 * A thread and its process are described when a part first uses them, and with that time. One that
 * is described before its fork would be there twice.
 */
#ifndef CTFFS_TIMELINE_SHOWN_THREADS_H
#define CTFFS_TIMELINE_SHOWN_THREADS_H

#include "timeline/numbering.h"

/* A thread for as long as it has one identity. */
struct shown_thread {
	uint32_t thread, change;
	struct text name;
	uint32_t uuid; /* of its main track, which is odd; 0 if it is idle or unknown */
	uint32_t tid, pid; /* likewise */
};

struct shown_threads {
	const struct numbering *numbering;
	const struct thread_table *table;
	struct buffer *out;
	uint8_t *described; /* a bit for each thread, and then for each change */
	struct id_map described_processes;
	struct buffer name;
	struct shown_thread cache[1024];
};

void shown_threads_init(struct shown_threads *threads, const struct numbering *numbering,
			struct buffer *out);
void shown_threads_deinit(struct shown_threads *threads);

/* For shown_threads_use(). */
void shown_threads_load(struct shown_threads *threads, uint32_t thread, int64_t key,
			struct shown_thread *ret);

/* Describes it, unless that is done. Valid until the next call. */
static ALWAYS_INLINE const struct shown_thread *shown_threads_use(struct shown_threads *threads,
								  uint32_t thread, int64_t key)
{
	struct shown_thread *slot = &threads->cache[thread % ARRAY_SIZE(threads->cache)];
	if (unlikely(slot->thread != thread ||
		     slot->change != thread_change_at(threads->table, thread, key)))
		shown_threads_load(threads, thread, key, slot);
	return slot;
}

/* With its host's, if there are several. Valid until the next call of any of these. */
struct text shown_threads_process_name(struct shown_threads *threads, uint32_t thread, int64_t key);

#endif
