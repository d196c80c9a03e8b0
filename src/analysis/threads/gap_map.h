/* Says whether a time overlaps a gap: anywhere, or in one trace, CPU or stream. Immutable. */
#ifndef CTFFS_THREADS_GAP_MAP_H
#define CTFFS_THREADS_GAP_MAP_H

#include "threads/gaps.h"

struct gap_map {
	/* By scope and then time. Those of one scope do not overlap. */
	VECTOR(struct scoped_gap) list;
	int64_t first; /* where the earliest begins; INT64_MAX if there is none */
	size_t overall_count; /* the first are those of all traces together */
};

/* Of the gaps that could have held a class that is @wanted, which is by catalog class. */
void gap_map_init(struct gap_map *map, const struct gaps *gaps, const struct trace_set *trace_set,
		  const bool *wanted);
void gap_map_deinit(struct gap_map *map);

/* Each takes keys, both included. The first is cheap, and false rules out the others. */
bool gap_anywhere(const struct gap_map *map, int64_t from, int64_t until);
bool gap_in_trace(const struct gap_map *map, uint32_t trace, int64_t from, int64_t until);
bool gap_on_cpu(const struct gap_map *map, uint32_t trace, int64_t cpu, int64_t from,
		int64_t until);
bool gap_in_stream(const struct gap_map *map, size_t stream, int64_t from, int64_t until);

static inline bool gap_at(const struct gap_map *map, uint32_t trace, int64_t cpu, int64_t key)
{
	return gap_anywhere(map, key, key) && gap_on_cpu(map, trace, cpu, key, key);
}

/* Narrows the keys to those from the first gap on that CPU to the end of the last; there is one. */
void gap_bounds_on_cpu(const struct gap_map *map, uint32_t trace, int64_t cpu, int64_t *from,
		       int64_t *until);

/*
 * How much of the time from @from to @until is in gaps, on a CPU that has switches. Those are not
 * in a stream that is missing altogether, so its gap does not count.
 */
uint64_t gap_time_on_cpu(const struct gap_map *map, uint32_t trace, int64_t cpu, int64_t from,
			 int64_t until);

/* The keys around @key that lie between the same two gaps of @trace. False if it is in one. */
bool gap_free_around(const struct gap_map *map, uint32_t trace, int64_t key, int64_t *from,
		     int64_t *until);

#endif
