/* Where the scan that makes a schedule stands. See schedule_scan.c. */
#ifndef CTFFS_THREADS_SCAN_STATE_H
#define CTFFS_THREADS_SCAN_STATE_H

#include "threads/cpu_scan.h"
#include "threads/repeats.h"
#include "threads/thread_scan.h"

struct scan {
	struct schedule *schedule;
	const struct meanings *meanings;
	struct stream_extent *extents;
	struct thread_scan threads;
	struct cpu_scan cpus;
	struct repeats repeats;
	struct id_map streamed_cpus; /* a set, by trace and number */
	bool *has_all_cpus; /* by trace: the CPU of each stream is known, and none lacks one */
	struct switch_place place; /* of the event at hand, if it is numbered */

	size_t first_chapter; /* those before come from a checkpoint */
	VECTOR(uint64_t) checkpoint_hashes; /* by chapter, while following */
};

#endif
