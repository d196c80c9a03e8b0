/*
 * The trace's times, CPUs and threads in Perfetto's numbers. It knows one machine, whose times are
 * not negative and whose ids have 31 bits. Numbers stay as they are wherever that allows, and do
 * not depend on the window. Immutable.
 */
#ifndef CTFFS_TIMELINE_NUMBERING_H
#define CTFFS_TIMELINE_NUMBERING_H

#include "threads/schedule.h"

/* Each further host adds this to its threads' ids. Linux's end at 4,194,304. */
#define IDS_PER_HOST 10000000

/* From here to 2^31 are the ids of threads that cannot keep their own. */
#define FIRST_ALIAS 2000000000u

#define CPU_NOT_SHOWN UINT32_MAX

struct numbering {
	const struct schedule *schedule;
	int64_t first_key; /* of the events that have a clock; 0 if none has */
	wide_int time_shift;

	uint32_t *hosts; /* by trace: from 0, in order; HOST_NONE without threads or CPUs */
	uint32_t host_count;
	uint32_t cpus_per_host; /* 0 if CPUs are simply counted */
	const char *kernel_release; /* of the first kernel that tells it; or NULL */
	bool *is_alias; /* by thread: it is in a container, and another has its number */
};

#define HOST_NONE UINT32_MAX

/* Of a loaded schedule, which must outlive it. */
void numbering_init(struct numbering *numbering, const struct schedule *schedule);
void numbering_deinit(struct numbering *numbering);

static inline uint64_t numbering_time(const struct numbering *numbering, int64_t key)
{
	wide_int time = key + numbering->time_shift;
	return (uint64_t)MIN(MAX(time, 0), INT64_MAX - 1);
}

/* Of schedule->cpus[@index]; CPU_NOT_SHOWN past the most that Perfetto takes. */
uint32_t numbering_cpu(const struct numbering *numbering, size_t index);

/* Of a real @thread while it has @identity. One whose process is not known is one by itself. */
uint32_t numbering_tid(const struct numbering *numbering, uint32_t thread,
		       const struct thread_identity *identity);
uint32_t numbering_pid(const struct numbering *numbering, uint32_t thread,
		       const struct thread_identity *identity);

/* Stands for whatever ran on a shown @cpu while that is not known. */
uint32_t numbering_unknown_tid(uint32_t cpu);

#endif
