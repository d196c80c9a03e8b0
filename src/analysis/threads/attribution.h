/* A chapter's events, each with its thread, and the turns on its CPUs. Not thread-safe. */
#ifndef CTFFS_THREADS_ATTRIBUTION_H
#define CTFFS_THREADS_ATTRIBUTION_H

#include "threads/schedule.h"

/* As much of one thread's time on a CPU as lies in the chapter. */
struct turn {
	int64_t from, until; /* keys; it lasts their difference */
	int64_t since; /* where it began, perhaps in an earlier chapter */
	uint32_t thread; /* perhaps idle, or THREAD_NONE */
	uint32_t next_thread;
	uint32_t cpu; /* in schedule.cpus */
	enum { TURN_ENDS_WITH_SWITCH, TURN_ENDS_UNSEEN, TURN_GOES_ON } ending;
	uint32_t
		position; /* in the merged order: of its switch, or of the event that it precedes */
};

/* Who takes an event depends on its *sort*. */
#define SORT_OF_DEATHS UINT32_MAX
#define SORT_OF_VOIDS (UINT32_MAX - 1)

static inline uint32_t sort_of_class(size_t index, bool is_in_turn)
{
	return 2 * (uint32_t)index + is_in_turn;
}

struct attribution {
	const struct schedule *schedule;
	size_t chapter;
	struct chapter_events events;
	/* The merged order again, with a death after each thread's last event. */
	VECTOR(uint32_t) order;
	VECTOR(uint32_t) sorts; /* like @order */
	VECTOR(struct turn) turns; /* by position */

	/* By the low bits of a tid, since those that a chapter has are mostly neighbours. */
	VECTOR(struct bound_tid) by_tid;
	struct id_map threads; /* by thread_id(): those that have no place there */
	struct cpu_state *cpus; /* like schedule->cpus */
	VECTOR(int64_t) turn_starts; /* like events.list, if the trace has gaps */
};

/* Of a loaded schedule. */
void attribution_init(struct attribution *attribution, const struct schedule *schedule);
void attribution_deinit(struct attribution *attribution);

/*
 * Takes what chapter_events_load() does; @wanted has every class that is_numbered(). Turns stop
 * after @until too. It can be interrupted.
 */
struct error *attribution_load(struct attribution *attribution, size_t chapter, int64_t until,
			       const bool *wanted);

/* The key at which the turn began, for an event whose thread is running, if there are gaps. */
int64_t attribution_turn_began(const struct attribution *attribution,
			       const struct chapter_event *event);

/* Whether the switch that ends @turn is its thread's last. */
static inline bool turn_ends_in_death(const struct attribution *attribution,
				      const struct turn *turn)
{
	const struct chapter_event *list = attribution->events.list.items;
	return turn->ending == TURN_ENDS_WITH_SWITCH &&
	       list[attribution->order.items[turn->position]].flags & EVENT_ENDS_THREAD;
}

/* The process that @event says it is in, or else that of its thread; or PROCESS_NONE. */
static inline uint32_t event_process(const struct thread_table *table,
				     const struct chapter_event *event)
{
	uint32_t own = thread_process(table, event->thread, event->key);
	const struct thread *other = thread_at(table, event->other);
	bool says_more = other->flags & THREAD_IS_VIRTUAL && !(other->flags & THREAD_IS_SHARED);
	uint32_t said = says_more ? thread_process(table, event->other, event->key) : PROCESS_NONE;
	return said ? said : own;
}

#endif
