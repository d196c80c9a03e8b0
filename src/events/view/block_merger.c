/*
 * A heap of streams, by the key of each one's first waiting block. Blocks are loaded only when
 * their stream reaches the top.
 *
 * Invariants, between calls:
 * - A stream is in the heap if and only if it has a waiting block.
 * - The first waiting block of the top stream is loaded.
 * - No block that is open or closed starts after a waiting one of the same stream.
 * - opened_bytes is closed_bytes plus the sizes of the open blocks.
 */
#include "view/block_merger.h"

#include <assert.h>
#include <math.h>

/* Bounds the work between two cuts for a rare class, whose blocks add few bytes each. */
#define MOST_NEW_BLOCKS 64

struct block_merger_stream {
	struct view_blocks blocks; /* those from @next on are waiting */
	size_t next;
};

static int compare_blocks(const void *left, const void *right)
{
	const struct view_block *a = left, *b = right;
	return a->stream != b->stream ? COMPARE(a->stream, b->stream)
				      : stream_pos_compare(a->start.at, b->start.at);
}

void view_blocks_sort(struct view_blocks *blocks)
{
	vector_sort(&blocks->list, compare_blocks);
}

size_t view_block_input(const struct view_block *block, int64_t from, int64_t until)
{
	int64_t first = block->start.key, last = block->likely_last_key;
	if (until >= last)
		return block->input;
	double part = fraction_before_key(first, last, until + 1) -
		      fraction_before_key(first, last, from);
	return (size_t)((double)block->input * MAX(part, 0) * 1.25) + KIB / 2;
}

void block_merger_deinit(struct block_merger *merger)
{
	if (!merger->source)
		return;
	for (size_t i = 0; i < merger->source->stream_count; i++)
		free(merger->streams[i].blocks.list.items);
	free(merger->streams);
	free(merger->open.list.items);
	free(merger->heap.entries.items);
	merger->source->destroy(merger->source);
	*merger = (struct block_merger){ 0 };
}

size_t block_merger_memory(const struct block_merger *merger)
{
	size_t streams = merger->source ? merger->source->stream_count : 0;
	return streams * (sizeof(struct block_merger_stream) + sizeof(struct heap_entry)) +
	       (merger->waiting_room + merger->open.list.capacity) * sizeof(struct view_block);
}

static struct error *load_blocks(struct block_merger *merger, size_t index)
{
	struct block_merger_stream *stream = &merger->streams[index];
	assert(stream->next == stream->blocks.list.count);
	stream->blocks.list.count = stream->next = 0;
	merger->waiting_room -= stream->blocks.list.capacity;
	struct error *err = merger->source->load(merger->source, index, &stream->blocks);
	merger->waiting_room += stream->blocks.list.capacity;
	return err;
}

/* False if the stream has no more blocks. */
static bool next_key(const struct block_merger *merger, size_t index, int64_t *ret)
{
	const struct block_merger_stream *stream = &merger->streams[index];
	if (stream->next == stream->blocks.list.count)
		return merger->source->peek(merger->source, index, ret);
	*ret = stream->blocks.list.items[stream->next].start.key;
	return true;
}

static void reorder_top(struct block_merger *merger)
{
	struct heap_entry top = merger->heap.entries.items[0];
	if (next_key(merger, top.rank, &top.key))
		heap_replace_top(&merger->heap, top);
	else
		heap_pop(&merger->heap);
}

/* Makes the top of the heap a stream whose next block is loaded. */
static struct error *load_top(struct block_merger *merger)
{
	while (merger->heap.entries.count) {
		size_t index = merger->heap.entries.items[0].rank;
		if (merger->streams[index].next < merger->streams[index].blocks.list.count)
			break;
		TRY(load_blocks(merger, index));
		reorder_top(merger);
	}
	return NULL;
}

const struct view_block *block_merger_next(const struct block_merger *merger)
{
	if (!merger->heap.entries.count)
		return NULL;
	const struct block_merger_stream *stream =
		&merger->streams[merger->heap.entries.items[0].rank];
	assert(stream->next < stream->blocks.list.count);
	return &stream->blocks.list.items[stream->next];
}

struct merge_pos block_merger_pos(const struct block_merger *merger)
{
	const struct view_block *next = block_merger_next(merger);
	return next ? view_block_start(next) : MERGE_POS_END;
}

struct error *block_merger_open_next(struct block_merger *merger)
{
	const struct view_block *next = block_merger_next(merger);
	assert(next);
	vector_push(&merger->open.list, *next);
	merger->opened_bytes += next->size;
	merger->streams[next->stream].next++;
	reorder_top(merger);
	return load_top(merger);
}

void block_merger_close_before(struct block_merger *merger, const struct merge_pos *cut)
{
	size_t kept = 0;
	uint64_t sum = merger->closed_bytes;
	vector_for_each(block, &merger->open.list) {
		sum += block->size;
		struct merge_pos end = view_block_end(block);
		if (merge_pos_compare(&end, cut) <= 0)
			merger->closed_bytes += block->size;
		else
			merger->open.list.items[kept++] = *block;
	}
	assert(sum == merger->opened_bytes);
	merger->open.list.count = kept;
}

struct error *block_merger_init(struct block_merger *merger, struct block_source *source,
				uint64_t closed_bytes)
{
	*merger = (struct block_merger){
		.source = source,
		.opened_bytes = closed_bytes,
		.closed_bytes = closed_bytes,
		.streams = xcalloc(source->stream_count, sizeof(struct block_merger_stream)),
	};
	for (size_t i = 0; i < source->stream_count; i++) {
		int64_t key;
		if (next_key(merger, i, &key))
			heap_push(&merger->heap, (struct heap_entry){ key, i });
	}
	return load_top(merger);
}

/* The bytes of the open blocks before @cut, supposing that their events come at an even rate. */
static double bytes_before(const struct block_merger *merger, const struct merge_pos *cut)
{
	double bytes = 0;
	vector_for_each(block, &merger->open.list) {
		struct merge_pos end = { block->likely_last_key, block->stream, block->end };
		bytes += (double)block->size *
			 (merge_pos_compare(cut, &end) >= 0
				  ? 1
				  : fraction_before_key(block->start.key, end.key, cut->key));
	}
	return bytes;
}

uint64_t block_merger_estimate(const struct block_merger *merger, const struct merge_pos *begin,
			       const struct merge_pos *end)
{
	double bytes = bytes_before(merger, end) - bytes_before(merger, begin);
	return (uint64_t)MAX(bytes, 0);
}

/* A cut about @size bytes of the open blocks after @begin; or @end, if that is no later. */
static struct merge_pos cut_after(const struct block_merger *merger, const struct merge_pos *begin,
				  struct merge_pos end, uint64_t size)
{
	int64_t first = INT64_MAX, last = INT64_MIN;
	vector_for_each(block, &merger->open.list) {
		first = MIN(first, block->start.key);
		last = MAX(last, block->likely_last_key);
	}
	wide_int low = (wide_int)MAX(begin->key, first) + 1,
		 high = MIN(end.key, (wide_int)last + 1);
	double goal = bytes_before(merger, begin) + (double)size;
	while (low < high) {
		int64_t key = (int64_t)(low + (high - low) / 2);
		double excess = bytes_before(merger, &(struct merge_pos){ key }) - goal;
		if (fabs(excess) < (double)size / 16)
			low = high = key;
		else if (excess < 0)
			low = key + 1;
		else
			high = key;
	}
	return low < end.key ? (struct merge_pos){ (int64_t)low } : end;
}

struct error *block_merger_plan(struct block_merger *merger, const struct merge_pos *begin,
				uint64_t size, struct merge_pos *ret)
{
	merger->source->is_seeking = false;
	block_merger_close_before(merger, begin);
	size_t most_open = 4 * merger->open.list.count + MOST_NEW_BLOCKS;
	struct merge_pos end = block_merger_pos(merger);
	uint64_t expected = block_merger_estimate(merger, begin, &end);
	while (expected < size / 4 * 3 && block_merger_next(merger) &&
	       merger->open.list.count < most_open) {
		uint64_t goal = merger->opened_bytes + size - expected;
		while (merger->opened_bytes < goal && block_merger_next(merger) &&
		       merger->open.list.count < most_open)
			TRY(block_merger_open_next(merger));
		end = block_merger_pos(merger);
		expected = block_merger_estimate(merger, begin, &end);
	}
	/* Many streams whose blocks start together give nothing for long, and then too much. */
	*ret = expected > size + size / 4 ? cut_after(merger, begin, end, size) : end;
	return NULL;
}
