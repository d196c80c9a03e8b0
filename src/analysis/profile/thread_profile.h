/* profile/threads.csv: the events, CPU time and switches of each thread, the busiest first. */
#ifndef CTFFS_PROFILE_THREAD_PROFILE_H
#define CTFFS_PROFILE_THREAD_PROFILE_H

#include "rows/rows.h"
#include "threads/schedule.h"

/*
 * Over the keys from @from to @until, both included, of a loaded schedule that outlives the rows.
 * It decodes the chapters that overlap them, and can be interrupted.
 */
struct error *thread_profile_create(const struct schedule *schedule, int64_t from, int64_t until,
				    struct row_source **ret);

#endif
