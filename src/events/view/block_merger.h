/*
 * Goes through the blocks of several streams in the order in which they start. Each is first
 * waiting, then open, then closed. The open ones are those that a cut may still fall in. One
 * thread's.
 */
#ifndef CTFFS_VIEW_BLOCK_MERGER_H
#define CTFFS_VIEW_BLOCK_MERGER_H

#include "base/heap.h"
#include "indexer/stream_index.h"
#include "select/merge_pos.h"

/* A block that has lines in a view; or without an index, some of a stream's input. */
struct view_block {
	size_t stream;
	const struct stream_index *stream_index;
	struct resume_point start;
	struct stream_pos end;
	int64_t last_key; /* no event's is later */
	int64_t likely_last_key; /* for estimates */
	uint64_t size; /* of its lines; without an index, as @input */
	uint64_t input; /* in bytes, roughly */
};

struct view_blocks {
	VECTOR(struct view_block) list;
};

/* Orders blocks by stream, and within one by position. */
void view_blocks_sort(struct view_blocks *blocks);

static inline struct merge_pos view_block_start(const struct view_block *block)
{
	return (struct merge_pos){ block->start.key, block->stream, block->start.at };
}

/* Just after its last event. */
static inline struct merge_pos view_block_end(const struct view_block *block)
{
	return (struct merge_pos){ block->last_key, block->stream, block->end };
}

/* The part of @first to @last, both included, that is before @key; from 0 to 1. */
static inline double fraction_before_key(int64_t first, int64_t last, int64_t key)
{
	if (key <= first || key > last)
		return key > last;
	return (double)((uint64_t)key - (uint64_t)first) /
	       ((double)((uint64_t)last - (uint64_t)first) + 1);
}

/* How much input probably has the block's events with keys from @from to @until, and no less. */
size_t view_block_input(const struct view_block *block, int64_t from, int64_t until);

/* Gives each stream's blocks in order, some at a time. */
struct block_source {
	size_t stream_count;
	/* False if the stream has no more. Else they start at the key @ret or later. */
	bool (*peek)(const struct block_source *source, size_t stream, int64_t *ret);
	/* Puts the next ones, perhaps none, in the empty @out. */
	struct error *(*load)(struct block_source *source, size_t stream, struct view_blocks *out);
	void (*destroy)(struct block_source *source);
	bool is_seeking; /* until a segment is planned by size; blocks after that are needed once */
};

struct block_merger {
	struct block_source *source;
	/* In no particular order. */
	struct view_blocks open;
	/* The bytes of all blocks that are open or closed; and of the closed ones. */
	uint64_t opened_bytes, closed_bytes;

	struct block_merger_stream *streams;
	size_t waiting_room; /* the blocks that they have room for */
	struct heap heap; /* of streams, by their next block */
};

/* Takes over @source, even if it fails. Blocks of @closed_bytes came before those that it gives. */
struct error *block_merger_init(struct block_merger *merger, struct block_source *source,
				uint64_t closed_bytes);
void block_merger_deinit(struct block_merger *merger);
size_t block_merger_memory(const struct block_merger *merger);

/* The first waiting block, or NULL. Valid until it is opened. */
const struct view_block *block_merger_next(const struct block_merger *merger);

/* Where that block starts, or MERGE_POS_END. */
struct merge_pos block_merger_pos(const struct block_merger *merger);

struct error *block_merger_open_next(struct block_merger *merger);

/* Closes the blocks that are wholly before @cut. */
void block_merger_close_before(struct block_merger *merger, const struct merge_pos *cut);

/* About how many bytes the open blocks have between two cuts. */
uint64_t block_merger_estimate(const struct block_merger *merger, const struct merge_pos *begin,
			       const struct merge_pos *end);

/* Opens the blocks of about @size bytes after @begin, and gives the cut at which those end. */
struct error *block_merger_plan(struct block_merger *merger, const struct merge_pos *begin,
				uint64_t size, struct merge_pos *ret);

#endif
