/* When each thread has its last event, which is as far as its unfinished calls count. Immutable. */
#ifndef CTFFS_PROFILE_LAST_EVENTS_H
#define CTFFS_PROFILE_LAST_EVENTS_H

#include "threads/schedule.h"

struct last_events {
	const struct schedule *schedule;
	/* Keys: by stream, for the events of no known thread, and then by thread record. */
	int64_t *keys;
};

/* Takes them from the index or makes a pass, which can be interrupted. Needs deinit either way. */
struct error *last_events_init(struct last_events *last, const struct schedule *schedule);
void last_events_deinit(struct last_events *last);

/* For an event in @stream of @thread, whose @record may be NULL. */
int64_t last_events_find(const struct last_events *last, size_t stream, struct thread_id thread,
			 const struct thread_record *record);

#endif
