/*
 * A table's history is its whole state after some chapters. Going on from there, in order, gives
 * each later chapter its checkpoint, after which any chapter can be run by itself on any thread.
 * Histories outlast snapshots, so a trace that has grown is stepped through only where it is new.
 *
 * A worker *claims* a chapter before it decodes it. So the one with the next chapter knows that it
 * need only wait for its turn, and decoding goes on in parallel. Thread-safe.
 */
#ifndef CTFFS_ENGINE_HISTORY_H
#define CTFFS_ENGINE_HISTORY_H

#include "engine/tracker.h"
#include "threads/schedule.h"

struct histories;

/* Those that nobody uses may take @memory_limit bytes together. */
struct histories *histories_create(size_t memory_limit);
void histories_destroy(struct histories *histories);

/* The one for the id and the hash of @table. It lasts as long as @histories. */
struct history *histories_obtain(struct histories *histories, const struct span_table *table);

/* Forgets the largest until they are within their limit. */
void histories_trim(struct histories *histories);

/* A hash of all that the state of @table depends on as @chapter begins. */
static inline uint64_t table_hash_before(const struct span_table *table,
					 const struct schedule *schedule, size_t chapter)
{
	return chapter ? hash_u64(table->hash, schedule_chapter_hash(schedule, chapter - 1))
		       : table->hash;
}

/* One worker's interest in one chapter of one table. The one after the last is the trace's end. */
struct chapter_claim {
	const struct span_table *table;
	const struct schedule *schedule;
	size_t chapter;
	struct chapter_claim *next;
};

/* Returns the chapter that the history would go on with, which may be a later one. */
size_t history_claim(struct chapter_claim *claim);
void history_release(struct chapter_claim *claim);

enum turn_result {
	TURN_IS_TAKEN, /* until history_end_turn() or history_leave() */
	TURN_HAS_PASSED,
	TURN_NEEDS_EARLIER, /* nobody has claimed the chapter at its position */
};

/*
 * Waits until the claimed chapter is next, and then gives the @state as it begins. If the history
 * is past it and @goes_back, it starts again. Fails if too many spans are open by then.
 */
struct error *history_take_turn(struct chapter_claim *claim, bool goes_back,
				enum turn_result *result, size_t *position, struct state **state);

/* Whether history_end_turn() would pass. Only within a turn. */
bool history_is_within_limit(const struct chapter_claim *claim, int64_t opened);

/* After the whole chapter, in which @opened more spans began than ended. It may fail likewise. */
struct error *history_end_turn(struct chapter_claim *claim, int64_t opened);

/* After a turn at the trace's end, which changes nothing. */
void history_leave(struct chapter_claim *claim);

#endif
