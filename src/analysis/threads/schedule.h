/*
 * What it takes to know the thread of every event in any one chapter: the threads, what ran on each
 * CPU where the chapter begins, what only later events tell, and the gaps. One pass decides all of
 * it, and the index keeps it; attribution.h only applies it. Thread-safe.
 */
#ifndef CTFFS_THREADS_SCHEDULE_H
#define CTFFS_THREADS_SCHEDULE_H

#include "threads/chapter_events.h"
#include "threads/gap_map.h"
#include "threads/thread_table.h"

/* From @key on, a CPU runs @thread although no switch says so; THREAD_NONE if nothing tells. */
struct implied_switch {
	int64_t key;
	uint32_t thread;
	uint32_t is_before_events; /* of that very key */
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
	int64_t since; /* a key */
	uint32_t thread; /* THREAD_NONE also between Zephyr's two halves of a switch */
	uint32_t implied_count; /* of those that have been made */
};

#define CPU_STATE_START ((struct cpu_state){ INT64_MIN })

enum note_kind {
	NOTE_VOID, /* see EVENT_IS_VOID */
	NOTE_DEATH,
	NOTE_LAST_DEATH, /* of its process */
	NOTE_TAKES_ID, /* its number no longer means the thread that had it */
	NOTE_KIND_COUNT,
};

/* About one event: the one of that ordinal among those of its chapter that is_numbered(). */
struct event_note {
	uint32_t ordinal : 30;
	uint32_t kind : 2;
};

/* About a thread, from the event at that place on. Others of the same key may come before it. */
struct thread_note {
	int64_t key;
	uint64_t bit;
	uint32_t stream, packet;
	int64_t tid; /* that it takes; else 0 */
	uint32_t thread;
	uint32_t kind;
};

/* Where a chapter's share of each list begins. Those of the next one follow. */
struct roster {
	uint32_t threads; /* that are new in it */
	uint32_t inherited, event_notes, thread_notes, cpu_states;
	uint32_t changes; /* of the thread table */
};

struct schedule {
	struct selection *selection;
	const struct meanings *meanings;

	pthread_mutex_t mutex; /* held while it is being loaded */
	atomic_bool loaded;
	/* The rest is valid once it is. */
	const struct chapters *chapters;
	/* A hash of all that it depends on, for the hashes of what is derived from it. */
	uint64_t hash;
	uint64_t *chapter_hashes; /* NULL unless following; see schedule_hashes.h */
	VECTOR(struct cpu) cpus;
	struct id_map cpus_by_number; /* to an index plus one */
	struct thread_table threads;
	struct gaps gaps;
	struct gap_map switch_gaps; /* those that leave the running thread in doubt */

	VECTOR(struct roster) rosters; /* by chapter, and one for the end */
	VECTOR(uint32_t) inherited; /* the older threads that a chapter's events name */
	VECTOR(struct event_note) event_notes;
	VECTOR(struct thread_note) thread_notes;
	VECTOR(struct cpu_state) cpu_states; /* of the CPUs that are known as a chapter begins */
};

/*
 * @selection has every event, or while following, all up to some key. The schedule keeps a
 * reference to it, and @meanings must outlive it. Decodes nothing.
 */
struct schedule *schedule_create(struct selection *selection, const struct meanings *meanings);
void schedule_destroy(struct schedule *schedule);

/* Everyone decodes the events of these classes, and so numbers them alike. */
static inline bool is_numbered(const struct class_meaning *meaning)
{
	return action_is_switch(meaning->bound->action) | meaning->may_repeat;
}

/*
 * Like schedule->hash, for what depends on nothing after @chapter. It may outlast the snapshot.
 * The chapter after the last stands for the end of the trace.
 */
static inline uint64_t schedule_chapter_hash(const struct schedule *schedule, size_t chapter)
{
	return schedule->chapter_hashes && chapter < schedule->chapters->list.count
		       ? schedule->chapter_hashes[chapter]
		       : hash_u64(schedule->hash, chapter);
}

static inline struct trace_index *schedule_index(const struct schedule *schedule)
{
	return schedule->selection->trace_index;
}

/* An index into schedule->cpus plus one, or 0. */
static inline uint32_t schedule_find_cpu(const struct schedule *schedule, uint32_t trace,
					 int64_t number)
{
	return id_map_get(&schedule->cpus_by_number, (struct id_key){ trace, (uint64_t)number });
}

/* The chapter whose events first tell of @thread. */
size_t schedule_first_chapter(const struct schedule *schedule, uint32_t thread);

/* The rest is for those who load it. */

void schedule_clear(struct schedule *schedule);
struct cpu *schedule_add_cpu(struct schedule *schedule, uint32_t trace, int64_t number);

/* Whether it is whole or a scan has yet to finish it. It leaves out the gaps before @first_gap. */
void schedule_encode(const struct schedule *schedule, size_t first_gap, struct buffer *out);

/* Into one that has nothing but those gaps. */
void schedule_decode(struct schedule *schedule, struct varint_reader *in);

#endif
