/*
 * The events that tell of threads and CPUs, in merged order, for a consumer that must see them one
 * by one. All workers decode; they then take turns to call it.
 */
#ifndef CTFFS_THREADS_THREAD_EVENTS_H
#define CTFFS_THREADS_THREAD_EVENTS_H

#include "select/chapters.h"
#include "threads/meanings.h"

struct named_thread {
	int64_t tid, pid; /* or ID_NONE */
	struct text name;
};

struct thread_event {
	int64_t key;
	const struct class_meaning *meaning;
	int64_t cpu; /* or ID_NONE */
	int64_t target_cpu; /* of a wake */
	struct named_thread emitter; /* as far as it says itself */
	struct named_thread thread, next_thread; /* of its payload */
};

static inline bool names_threads(enum event_action action)
{
	return action_is_switch(action) || action == EVENT_FORK || action == EVENT_EXEC ||
	       action == EVENT_THREAD_INFO;
}

static inline bool tells_of_emitter(const struct class_meaning *meaning)
{
	return meaning->pid != SLOT_NONE ||
	       (meaning->tid != SLOT_NONE && !action_is_switch(meaning->action));
}

/* Embed one. Its functions are called on any thread, but never two at once. */
struct thread_event_sink {
	void (*begin_chapter)(struct thread_event_sink *sink);
	/* @events last for the call. */
	struct error *(*take)(struct thread_event_sink *sink, const struct thread_event *events,
			      size_t count);
};

/* Gives those of @chapters from @first on, until the first error. Can be interrupted. */
struct error *thread_events_walk(const struct selection *selection, const struct chapters *chapters,
				 size_t first, const struct meanings *meanings,
				 struct thread_event_sink *sink);

#endif
