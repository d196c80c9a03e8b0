/*
 * What it takes to know the thread of every event in any one chapter: what ran on each CPU where
 * the chapter begins, what only later events tell, and the gaps. One pass over the switches finds
 * it, and the index keeps it. Thread-safe.
 */
#ifndef CTFFS_THREADS_SCHEDULE_H
#define CTFFS_THREADS_SCHEDULE_H

#include "select/chapters.h"
#include "threads/gap_map.h"
#include "threads/thread_table.h"

/*
 * From @key on, a CPU runs @tid although no switch to it was seen: before its first switch or after
 * a loss, as the next switch shows. ID_NONE if nothing does.
 */
struct implied_switch {
	int64_t key, tid;
};

/* One that has switches, or lost some. */
struct cpu {
	uint32_t trace; /* in meanings.traces */
	int64_t number; /* ID_NONE if the trace does not tell its CPUs apart */
	/* As far as both its packets and its trace's events reach. */
	int64_t from, until;
	VECTOR(struct implied_switch) implied; /* in order */
};

/* Where a CPU stands between two events. */
struct cpu_state {
	int64_t tid; /* ID_NONE between Zephyr's two halves of a switch */
	int64_t since; /* a key */
	size_t implied_count; /* of those that have been made */
};

#define CPU_STATE_START ((struct cpu_state){ ID_NONE, INT64_MIN })

struct schedule {
	struct selection *selection;
	const struct meanings *meanings;

	pthread_mutex_t mutex; /* held while it is being loaded */
	atomic_bool loaded;
	/* The rest is valid once it is. */
	const struct chapters *chapters;
	/* A hash of all that it depends on, for the keys of what is derived from it. */
	uint64_t key;
	/* NULL unless following; see schedule_keys.h. */
	uint64_t *chapter_keys;
	uint32_t *record_chapters; /* by thread record: the first in which it can matter */
	VECTOR(struct cpu) cpus;
	struct id_map cpus_by_number; /* to an index plus one */
	struct thread_table threads;
	struct gaps gaps;
	struct gap_map switch_gaps; /* those that leave the running thread in doubt */
	/* Each chapter's first CPU states, encoded, and where they start. */
	struct buffer cpu_states;
	VECTOR(size_t) cpu_state_offsets;
};

/*
 * @selection has every event, or while following, all up to some key. The schedule keeps a
 * reference to it, and @meanings must outlive it. Decodes nothing.
 */
struct schedule *schedule_create(struct selection *selection, const struct meanings *meanings);
void schedule_destroy(struct schedule *schedule);

/* Fills @ret, which is like schedule->cpus, with where they stand as @chapter begins. */
void schedule_cpu_states(const struct schedule *schedule, size_t chapter, struct cpu_state *ret);

/* Like schedule->key, for what depends on nothing after @chapter. It may outlast the snapshot. */
static inline uint64_t schedule_chapter_key(const struct schedule *schedule, size_t chapter)
{
	return schedule->chapter_keys ? schedule->chapter_keys[chapter]
				      : hash_u64(schedule->key, chapter);
}

/* The workers, for a pass over its chapters. */
static inline struct pool *schedule_pool(const struct schedule *schedule)
{
	return schedule->selection->trace_index->context->pool;
}

/* An index into schedule->cpus plus one, or 0. */
static inline uint32_t schedule_find_cpu(const struct schedule *schedule, uint32_t trace,
					 int64_t number)
{
	return id_map_get(&schedule->cpus_by_number, (struct id_key){ trace, (uint64_t)number });
}

/* For schedule_load(). */
void schedule_clear(struct schedule *schedule);
struct cpu *schedule_add_cpu(struct schedule *schedule, uint32_t trace, int64_t number);
void schedule_add_cpu_states(struct schedule *schedule, const struct cpu_state *states);

#endif
