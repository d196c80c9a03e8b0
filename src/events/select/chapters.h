/*
 * A selection's merged order, cut every few MiB of input. The events between two cuts are a
 * chapter, which an event cursor can give by itself, on any thread.
 *
 * Cuts are at the starts of blocks, and follow from the index without decoding. Each depends only
 * on the blocks that end before it and on where blocks start, so appending to a trace leaves all
 * chapters but the last with the same events. Immutable.
 */
#ifndef CTFFS_SELECT_CHAPTERS_H
#define CTFFS_SELECT_CHAPTERS_H

#include "select/event_cursor.h"

struct chapter_range {
	struct merge_pos begin, end;
};

/* The tables that occur in the selection take these bits in turn, so some may share one. */
struct table_set {
	uint64_t bits[(UINT8_MAX + 1) / 64];
};

struct chapter {
	/* Each ends where the next begins, from MERGE_POS_START to MERGE_POS_END. */
	struct chapter_range range;
	/* Of the blocks that start in it, which may reach into later chapters. */
	uint64_t input_bytes, event_count;
	/*
	 * A hash of all that its own events depend on, with their streams' names and the origin of
	 * rel_ns. What also depends on earlier chapters must chain their keys.
	 */
	uint64_t key;

	/* Private. */
	struct table_set tables;
	/* Those that may have its events, by stream and then in order; or NULL. */
	const struct chapter_block *blocks;
	size_t block_count;
};

/* A selection without events has none. */
struct chapters {
	VECTOR(struct chapter) list;

	/* Private. */
	uint8_t *table_bits; /* by table index: its bit in a block's set of tables */
	const struct selection *selection;
	struct arena arena;
};

/* Counts @selection and cuts it, unless that is done; can be interrupted. It owns the result. */
struct error *selection_chapters(struct selection *selection, const struct chapters **ret);

/* For the selection. */
void chapters_destroy(struct chapters *chapters);

/* The chapters that may have keys from @from to @until, both included: @first to before @end. */
void chapters_find(const struct chapters *chapters, int64_t from, int64_t until, size_t *first,
		   size_t *end);

/* False only if chapter @index has no event of @table. */
bool chapters_have_table(const struct chapters *chapters, size_t index, const struct table *table);

struct stream_ranges {
	VECTOR(struct stream_range) list;
};

DEFINE_VECTOR_DEINIT(stream_ranges, list);

/*
 * Where each stream may have events of that chapter. For one who wants only some @tables, blocks
 * without any are skipped; else they are NULL.
 */
struct error *chapters_find_ranges(const struct chapters *chapters, size_t index,
				   const struct table *const *tables, size_t count,
				   struct stream_ranges *ret);

/* Starts @cursor on those. An error comes from event_cursor_finish(). */
void chapters_start_cursor(const struct chapters *chapters, size_t index,
			   const struct table *const *tables, size_t count,
			   struct event_cursor *cursor);

#endif
