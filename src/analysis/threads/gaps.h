/* The times for which a trace cannot vouch that it has all events. */
#ifndef CTFFS_THREADS_GAPS_H
#define CTFFS_THREADS_GAPS_H

#include "meanings/meanings.h"
#include "select/selection.h"

#define STREAM_NONE UINT32_MAX

/* For gap.cpu, where ID_NONE is any of the trace's: one for which the trace has no stream. */
#define CPU_WITHOUT_STREAM (ID_NONE + 1)

struct gap {
	int64_t from, until; /* keys, both included */
	int64_t cpu;
	uint32_t trace; /* in meanings.traces */
	uint32_t stream; /* its rank; STREAM_NONE if the events could be of any class */
	uint64_t is_total; /* none of its events are there, rather than some */
};

struct gaps {
	VECTOR(struct gap) list;
};

void gaps_deinit(struct gaps *gaps);

/* What a stream says of itself. */
struct stream_extent {
	uint32_t trace;
	int64_t cpu; /* ID_NONE unless it has events, and all are of one CPU */
	int64_t begin, end; /* of its packets; the widest keys where they do not say */
	int64_t first_key, last_key; /* of its trace's events */
};

/* Fills @ret by rank. @selection has all streams, and is counted. */
struct error *stream_extents_find(const struct selection *selection,
				  const struct meanings *meanings, struct stream_extent *ret);

/* Adds lost events, lost and damaged packets, and streams that start late, end early or lack. */
struct error *gaps_find(struct gaps *gaps, struct selection *selection,
			const struct meanings *meanings, const struct stream_extent *extents);

/* Adds the gap of a stream of @trace that is not there at all. */
void gaps_add_missing_stream(struct gaps *gaps, const struct trace_set *trace_set,
			     const struct meanings *meanings, uint32_t trace);

#endif
