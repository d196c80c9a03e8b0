/* The part of the schedule's scan that follows what runs on each CPU. */
#ifndef CTFFS_THREADS_CPU_SCAN_H
#define CTFFS_THREADS_CPU_SCAN_H

#include "threads/schedule.h"

/* A switch, as a note would name it. */
struct switch_place {
	uint32_t chapter, ordinal;
};

struct scanned_cpu {
	struct cpu_state state;
	/* A SWITCH_OUT that nothing has followed yet, and the state before it. */
	struct cpu_state before_leaving;
	struct switch_place leaving;
	int64_t last_event; /* its key; kept only for traces with such switches */
	uint32_t switch_count, disagreement_count; /* both stop at their most */
	uint32_t last_disagreement; /* among the gaps that the scan adds */
	/*
	 * A virtual thread that ran while the kernel's was not known. The next switch tells that.
	 */
	uint32_t unsighted;
	uint64_t last_stream; /* of a switch that does not name the thread that leaves */
};

struct cpu_scan {
	struct schedule *schedule;
	const struct stream_extent *extents; /* by stream */
	struct gaps losses; /* the gaps that may have held switches, by their start */
	size_t first_own_gap; /* in schedule.gaps: those before are known without a scan */
	/* Like schedule.cpus. */
	VECTOR(struct scanned_cpu) cpus;
	VECTOR(struct gaps) cpu_losses; /* in order, and not overlapping */
};

/* Once the schedule has its gaps. @extents must outlive it. */
void cpu_scan_init(struct cpu_scan *scan, struct schedule *schedule,
		   const struct stream_extent *extents);
void cpu_scan_deinit(struct cpu_scan *scan);

/* Before the first event, and after the schedule and scan->cpus were decoded, if they were. */
void cpu_scan_start(struct cpu_scan *scan);

void cpu_scan_begin_chapter(struct cpu_scan *scan);
void cpu_scan_finish(struct cpu_scan *scan);

/* These two last until a CPU is added. The first may be NULL. */
static inline struct scanned_cpu *cpu_scan_find(const struct cpu_scan *scan, uint32_t trace,
						int64_t number)
{
	uint32_t found = schedule_find_cpu(scan->schedule, trace, number);
	return found ? &scan->cpus.items[found - 1] : NULL;
}

struct scanned_cpu *cpu_scan_obtain(struct cpu_scan *scan, uint32_t trace, int64_t number);

/* Whether no switch can have been lost between its last one and @key. */
bool cpu_scan_is_sure(const struct cpu_scan *scan, const struct scanned_cpu *cpu, int64_t key);

/* Either thread may be THREAD_NONE. */
void cpu_scan_switch(struct cpu_scan *scan, struct scanned_cpu *cpu, int64_t key, uint32_t previous,
		     uint32_t next);

/* The same for a switch that names only one of the two. */
void cpu_scan_switch_out(struct cpu_scan *scan, struct scanned_cpu *cpu, int64_t key,
			 uint32_t previous, struct switch_place place);
void cpu_scan_switch_in(struct cpu_scan *scan, struct scanned_cpu *cpu, int64_t key, uint32_t next,
			struct switch_place place);

/* In any chapter so far. */
void cpu_scan_add_note(struct cpu_scan *scan, struct switch_place place, enum note_kind kind);

#endif
