/* The part of the schedule's scan that finds which of the kernel's threads a vtid stands for. */
#ifndef CTFFS_THREADS_VIRTUAL_THREADS_H
#define CTFFS_THREADS_VIRTUAL_THREADS_H

#include "threads/thread_scan.h"

/* What @event calls its thread, or failing that its process. False if it has neither number. */
static ALWAYS_INLINE bool virtual_id(const struct chapter_event *event,
				     const struct class_meaning *meaning, struct id_key *ret)
{
	const struct emitter *emitter = &meaning->emitter;
	int64_t vtid = field_integer(event, emitter->vtid);
	int64_t id = vtid > 0 ? vtid : field_integer(event, emitter->vpid);
	uint32_t flags = THREAD_IS_VIRTUAL | (vtid > 0 ? 0 : THREAD_IS_UNKNOWN);
	*ret = thread_id(meaning->trace, flags,
			 (uint32_t)field_integer(event, emitter->pid_namespace), id);
	return id > 0;
}

/*
 * Takes what an event says of its virtual thread, and returns that; or NULL. @on_cpu is the
 * kernel's thread that is sure to be on the event's CPU, or NULL.
 */
struct live_thread *virtual_thread_tell(struct thread_scan *scan, const struct chapter_event *event,
					const struct class_meaning *meaning,
					struct live_thread *on_cpu);

/* An event of @virtual has turned out to come while @on_cpu ran. */
void virtual_thread_sight(struct thread_scan *scan, struct live_thread *virtual,
			  struct live_thread *on_cpu);

/* The kernel has told the namespace of @host. Links those that came before, if no switch will. */
void virtual_threads_find(struct thread_scan *scan, const struct live_thread *host);

/* After the last event. It marks the threads that are THREAD_IS_AMBIGUOUS. */
void virtual_threads_finish(struct thread_scan *scan);

#endif
