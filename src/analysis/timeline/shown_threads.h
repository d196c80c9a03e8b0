/*
 * Threads as Perfetto knows them. One part's.
 *
 * A thread and its process are described when a part first uses them, and with that time. One that
 * is described before its fork would be there twice.
 */
#ifndef CTFFS_TIMELINE_SHOWN_THREADS_H
#define CTFFS_TIMELINE_SHOWN_THREADS_H

#include "timeline/numbering.h"

/* A thread for as long as it has one name. */
struct shown_thread {
	struct thread_id id;
	int64_t since, end; /* keys; @end is not included */
	/* The kernel's, if both it and user space have one. NULL if it is idle or unknown. */
	const struct thread_record *record;
	struct text name;
	uint32_t uuid; /* of its main track, which is odd; 0 without a record */
	uint32_t tid; /* 0 if it is idle or cannot be shown */
};

struct shown_threads {
	const struct numbering *numbering;
	struct buffer *out;
	uint8_t *described; /* a bit for each record */
	struct id_map described_processes;
	struct buffer name;
	struct shown_thread cache[1024];
};

void shown_threads_init(struct shown_threads *threads, const struct numbering *numbering,
			struct buffer *out);
void shown_threads_deinit(struct shown_threads *threads);

/* For shown_threads_use(). */
void shown_threads_load(struct shown_threads *threads, struct thread_id id, int64_t key,
			struct shown_thread *ret);

/* Describes it, unless that is done. Valid until the next call. */
static ALWAYS_INLINE const struct shown_thread *shown_threads_use(struct shown_threads *threads,
								  struct thread_id id, int64_t key)
{
	struct shown_thread *slot = &threads->cache[(uint64_t)(id.tid ^ id.tid >> 10 ^ id.trace) %
						    ARRAY_SIZE(threads->cache)];
	if (unlikely(!(thread_equals(slot->id, id) & (slot->since <= key) & (key < slot->end))))
		shown_threads_load(threads, id, key, slot);
	return slot;
}

/* With its host's, if there are several. Valid until the next call of any of these. */
struct text shown_threads_process_name(struct shown_threads *threads,
				       const struct thread_record *record);

#endif
