/* Where the scan that makes a schedule stands. See schedule_scan.c. */
#ifndef CTFFS_THREADS_SCAN_STATE_H
#define CTFFS_THREADS_SCAN_STATE_H

#include "threads/schedule.h"
#include "threads/thread_events.h"

struct edge {
	int64_t key;
	bool hides_all; /* no event follows until the next edge, so no thread is known to run */
};

struct cpu_scan {
	VECTOR(struct edge) edges; /* each becomes one of the CPU's implied switches */
	size_t disagreement_count;
	size_t last_disagreement; /* in schedule.gaps */
};

struct scan {
	struct thread_event_sink sink;
	struct schedule *schedule;
	const struct meanings *meanings;
	struct stream_extent *extents;
	/* The gaps that may have held switches, by their start. */
	struct gaps losses;
	/* Like schedule.cpus. */
	VECTOR(struct cpu_scan) cpus;
	VECTOR(struct cpu_state) states;
	struct id_map streamed_cpus; /* a set, by trace and number */
	bool *has_all_cpus; /* by trace: the CPU of each stream is known, and none lacks one */

	size_t first_chapter; /* those before come from a checkpoint */
	size_t first_own_gap; /* in schedule.gaps: those before are known without a scan */
	/* By chapter. There are keys only while following. */
	VECTOR(uint64_t) checkpoint_keys;
	VECTOR(size_t) record_counts; /* of the thread table, as it begins */
};

#endif
