/*
 * The part of the schedule's scan that tells threads apart. It knows the living ones by their
 * numbers, and fills the thread table and each chapter's roster. Facts come in the order of their
 * keys.
 */
#ifndef CTFFS_THREADS_THREAD_SCAN_H
#define CTFFS_THREADS_THREAD_SCAN_H

#include "threads/chapter_events.h"
#include "threads/schedule.h"

enum {
	LIVE_HAS_RUN = 1,
	LIVE_IS_EXITING = 2,
	LIVE_IS_GONE = 4, /* its number is free, and it is forgotten when the chapter ends */
	/* Of a virtual one. */
	LIVE_WAS_SIGHTED = 8, /* on a CPU, so its number alone no longer says what it stands for */
};

struct live_thread {
	struct id_key id;
	int64_t named_at; /* when its name was last told, or it was first heard of */
	int64_t seen_at;
	uint32_t thread; /* THREAD_NONE in a place that is free */
	uint32_t roster; /* how many there were when it was last put on one */
	uint32_t flags;
	uint32_t level; /* of the namespace of its vtid, plus one */
};

struct thread_scan {
	struct schedule *schedule;
	struct thread_table *table;
	int64_t key; /* of the event at hand */
	const struct chapter_event *event;
	struct gap_map losses; /* of events that tell of threads */

	/* Pointers into it last for one event. Each map leads to an index plus one. */
	VECTOR(struct live_thread) live;
	VECTOR(uint32_t) free_places, gone;
	struct id_map by_id;
	struct id_map by_vtid; /* those in containers; also under namespace 0 */
	struct id_map processes; /* to an index in the table */
	struct map names;
};

/* It then takes thread_scan_start() or thread_scan_decode(). */
void thread_scan_init(struct thread_scan *scan, struct schedule *schedule);
void thread_scan_deinit(struct thread_scan *scan);
void thread_scan_start(struct thread_scan *scan);

/* From the schedule's gaps: before the first event, and when a stream turns out to be missing. */
void thread_scan_find_losses(struct thread_scan *scan);

/* Between chapters. The table is encoded apart, and decoded first. */
void thread_scan_encode(const struct thread_scan *scan, struct buffer *out);
void thread_scan_decode(struct thread_scan *scan, struct varint_reader *in);

static inline void thread_scan_begin_event(struct thread_scan *scan,
					   const struct chapter_event *event)
{
	const size_t most_threads_in_an_event = 8;
	scan->key = event->key;
	scan->event = event;
	vector_reserve(&scan->live, most_threads_in_an_event);
}

void thread_scan_end_chapter(struct thread_scan *scan);
void thread_scan_finish(struct thread_scan *scan);

static inline struct thread *thread_of_live(const struct thread_scan *scan,
					    const struct live_thread *live)
{
	return &scan->table->threads.items[live->thread];
}

/* These are NULL unless it lives. */
struct live_thread *thread_scan_find(const struct thread_scan *scan, struct id_key id);
struct live_thread *thread_scan_find_thread(const struct thread_scan *scan, uint32_t thread);

/* What one event tells of a thread. */
struct thread_fact {
	struct id_key id;
	int64_t pid; /* or ID_NONE */
	struct text name;
	bool name_may_be_old; /* then it replaces no other, unless events were lost */
	bool is_new; /* whoever had its number before was another */
	uint32_t on_cpu; /* the thread that the last switch put where this one is running */
};

/* Adds the thread if need be. */
struct live_thread *thread_scan_tell(struct thread_scan *scan, const struct thread_fact *fact);

void thread_scan_name(struct thread_scan *scan, struct live_thread *live, struct text name,
		      bool may_be_old);
void thread_scan_name_process(struct thread_scan *scan, uint32_t process, struct text name,
			      bool is_told);
/* The @virtual process is the kernel's @host. */
void thread_scan_link_process(struct thread_scan *scan, uint32_t virtual, uint32_t host);
void thread_scan_give_process(struct thread_scan *scan, struct live_thread *live, uint32_t process);

/* Its ids in the namespace at @level; any may be ID_NONE. The innermost that is told holds. */
void thread_scan_tell_namespace(struct thread_scan *scan, struct live_thread *live, int64_t level,
				int64_t pid_namespace, int64_t vtid, int64_t vpid);

/* It takes over @tid, as an exec from a second thread does. Returns its new place. */
struct live_thread *thread_scan_renumber(struct thread_scan *scan, struct live_thread *live,
					 int64_t tid);

/* It has died. Returns the kind of note that says so; the second adds that note itself. */
enum note_kind thread_scan_bury(struct thread_scan *scan, struct live_thread *live);
void thread_scan_note_death(struct thread_scan *scan, struct live_thread *live);

#endif
