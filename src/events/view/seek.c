/*
 * The index gives the size of each block, but blocks of different streams overlap in time, so it
 * does not say which line is at an offset. A seek opens every block that can have the bytes asked
 * for, guesses a range of keys around them, and measures the lines of that range without rendering
 * them. If the guess falls short, it takes a wider one. Then it bisects on the key.
 *
 * Invariants:
 * - Every closed block ends before the first byte asked for, and every waiting block starts after
 *   the last. So an offset is closed_bytes plus bytes of the open blocks.
 * - The open blocks are sorted by stream and position, which is the order of lines of one key.
 *
 * Measured lengths that do not bear out the index mean that the trace has changed. That is an
 * error, not a broken invariant.
 */
#include "view/seek.h"

#include <assert.h>
#include <math.h>

#include "view/measured_block.h"

/* How far lines may lag behind an even rate, as a fraction of the gap between two marks. */
#define GUESS_MARGIN 0.15
/* The margin grows by this much with each guess. The last try takes all keys. */
#define MARGIN_GROWTH 4
#define GUESSES 3
/* At an even rate these find a key, each with a look at all blocks. After them it bisects. */
#define INTERPOLATIONS 5

/* More than one, since blocks differ in how much of them there is to measure. */
#define BATCHES_PER_THREAD 4

/* The open blocks, with their lines from one key to another. */
struct measurements {
	const struct view *view;
	struct measured_block *blocks;
	size_t count, batch_count;
	uint64_t size; /* of all their lines */
	int64_t first_key, last_key; /* of all that can be asked for */
	int64_t from, until;
};

static void measurements_init(struct measurements *measured, const struct view *view,
			      struct block_merger *merger)
{
	view_blocks_sort(&merger->open);
	size_t count = merger->open.list.count;
	unsigned int threads = pool_threads(view->selection->trace_index->context->pool);
	*measured = (struct measurements){ .view = view,
					   .blocks = xcalloc(count, sizeof(*measured->blocks)),
					   .count = count,
					   .size = merger->opened_bytes - merger->closed_bytes,
					   .batch_count = MIN(count, BATCHES_PER_THREAD * threads),
					   .first_key = INT64_MAX,
					   .last_key = INT64_MIN };
	for (size_t i = 0; i < count; i++) {
		const struct view_block *block = &merger->open.list.items[i];
		measured_block_init(&measured->blocks[i], view, block);
		measured->first_key = MIN(measured->first_key, block->start.key);
		measured->last_key = MAX(measured->last_key, block->last_key);
	}
	measured->last_key = MIN(measured->last_key, block_merger_pos(merger).key);
}

static void measurements_deinit(struct measurements *measured)
{
	for (size_t i = 0; i < measured->count; i++)
		measured_block_deinit(&measured->blocks[i], measured->view);
	free(measured->blocks);
}

/* Opens blocks until those that end before the first waiting one add up to @end. */
static struct error *open_through(struct block_merger *merger, uint64_t end)
{
	/* Their sum only grows, so each block is added to it once. */
	AUTO_HEAP unfinished = { 0 };
	uint64_t finished = merger->closed_bytes;
	for (size_t known = 0; block_merger_next(merger);) {
		const struct view_block *open = merger->open.list.items;
		/* Ties go by stream. The low half of a rank is the index of the block. */
		for (; known < merger->open.list.count; known++)
			heap_push(&unfinished,
				  (struct heap_entry){ open[known].last_key,
						       open[known].stream << 32 | known });
		struct merge_pos cut = block_merger_pos(merger);
		while (unfinished.entries.count) {
			const struct view_block *first =
				&open[(uint32_t)unfinished.entries.items[0].rank];
			struct merge_pos first_end = view_block_end(first);
			if (merge_pos_compare(&first_end, &cut) > 0)
				break;
			finished += first->size;
			heap_pop(&unfinished);
		}
		if (finished >= end)
			break;
		TRY(block_merger_open_next(merger));
	}
	return NULL;
}

static struct error *measure_batch(void *arg, size_t batch)
{
	struct measurements *measured = arg;
	AUTO(line_measurer) measurer;
	line_measurer_init(&measurer, measured->view);
	size_t end = measured->count * (batch + 1) / measured->batch_count;
	for (size_t i = measured->count * batch / measured->batch_count; i < end; i++)
		TRY(measured_block_measure(&measured->blocks[i], &measurer, measured->from,
					   measured->until));
	return NULL;
}

/*
 * A key that probably has @size bytes before it, or more if @margin is above 0 and fewer if it is
 * below. The blocks' errors cancel in part, so they add as squares.
 */
static int64_t guess_key(const struct measurements *measured, uint64_t size, double margin)
{
	wide_int low = measured->first_key, high = measured->last_key;
	double low_excess = -(double)size, high_excess = (double)(measured->size - size);
	for (int step = 0; low < high; step++) {
		wide_int middle = low + (high - low + (margin < 0)) / 2;
		if (step < INTERPOLATIONS && low_excess < high_excess) {
			double part = low_excess / (low_excess - high_excess);
			middle = MIN(low + (wide_int)((double)(high - low) * part), high);
		}
		int64_t key = (int64_t)middle;
		double bytes = 0, squares = 0;
		for (size_t i = 0; i < measured->count; i++) {
			double gap;
			bytes += measured_block_guess(&measured->blocks[i], key, &gap);
			squares += gap * gap;
		}
		double allowance = margin * sqrt(squares),
		       excess = bytes - allowance - (double)size;
		if (fabs(excess) < fabs(allowance) / 4)
			return key;
		if (excess <= 0) {
			low = MIN(middle + (margin > 0), high);
			low_excess = excess;
		} else {
			high = MAX(middle - (margin < 0), low);
			high_excess = excess;
		}
	}
	return (int64_t)low;
}

/* The index of the block's first group with a key above @key. */
static size_t first_after(const struct measured_block *block, wide_int key)
{
	return PARTITION_POINT(i, 0, block->groups.count, block->groups.items[i].key <= key);
}

/* For a key from just before the range to its end. */
static uint64_t bytes_through(const struct measurements *measured, wide_int key)
{
	uint64_t bytes = 0;
	for (const struct measured_block *block = measured->blocks;
	     block < measured->blocks + measured->count; block++)
		bytes += measured_bytes_before(block, first_after(block, key));
	return bytes;
}

/* Measures a range of keys that has the open blocks' bytes from @offset to before @end. */
static struct error *measure_around(struct measurements *measured, uint64_t offset, uint64_t end)
{
	struct pool *pool = measured->view->selection->trace_index->context->pool;
	double margin = GUESS_MARGIN;
	for (int guess = 0; guess <= GUESSES; guess++) {
		/* Lines before the range must be measured anyway. */
		measured->from = guess < GUESSES ? guess_key(measured, offset, -2 * margin)
						 : measured->first_key;
		measured->until =
			guess < GUESSES ? guess_key(measured, end, margin) : measured->last_key;
		measured->until = MAX(measured->until, measured->from);
		TRY(pool_for(pool, measured->batch_count, measure_batch, measured));
		if (bytes_through(measured, (wide_int)measured->from - 1) <= offset &&
		    bytes_through(measured, measured->until) >= end)
			return NULL;
		margin *= MARGIN_GROWTH;
	}
	return trace_index_mismatch();
}

/* The group that has byte @offset of the open blocks once merged. */
static struct line_range find_group(const struct measurements *measured, uint64_t offset)
{
	wide_int key = PARTITION_POINT_OF(wide_int, k, measured->from, measured->until,
					  bytes_through(measured, k) <= offset);
	uint64_t start = bytes_through(measured, key - 1);
	for (const struct measured_block *block = measured->blocks;; block++) {
		assert(block < measured->blocks + measured->count);
		size_t stream = block->block->stream;
		for (size_t i = first_after(block, key - 1), end = first_after(block, key); i < end;
		     i++) {
			const struct line_group *group = &block->groups.items[i];
			uint64_t length = measured_bytes_before(block, i + 1) - group->before;
			if (start + length > offset)
				return (struct line_range){
					{ group->key, stream, group->mark[0].resume.at },
					{ group->key, stream, group->mark[1].resume.at },
					start,
				};
			start += length;
		}
	}
}

/* The block's first group from @cut on, or NULL if it has none. @cut is in the range. */
static const struct line_group *first_from(const struct measured_block *block,
					   const struct merge_pos *cut)
{
	for (size_t i = first_after(block, (wide_int)cut->key - 1); i < block->groups.count; i++) {
		const struct line_group *group = &block->groups.items[i];
		struct merge_pos pos = { group->key, block->block->stream, group->mark->resume.at };
		if (merge_pos_compare(&pos, cut) >= 0)
			return group;
	}
	return NULL;
}

static void put_stops(const struct measurements *measured, const struct merge_pos *cut,
		      struct stream_stops *stops)
{
	size_t done = SIZE_MAX;
	for (size_t i = 0; i < measured->count; i++) {
		const struct view_block *block = measured->blocks[i].block;
		if (block->stream == done)
			continue;
		const struct line_group *group = first_from(&measured->blocks[i], cut);
		struct stream_stop stop = { { .at = block->end }, INT64_MIN };
		if (group) {
			stop = (struct stream_stop){ group->mark->resume, group->key };
			done = block->stream;
		}
		stream_stops_put(stops, block->stream, cut, stop);
	}
}

struct error *seek_lines(const struct view *view, struct block_merger *merger, uint64_t offset,
			 uint64_t end, struct stream_stops *stops, struct line_range *ret)
{
	assert(offset < end);
	TRY(open_through(merger, end));
	AUTO(measurements) measured;
	measurements_init(&measured, view, merger);
	/*
	 * Open blocks may begin before closed ones end, so their first lines would merge wrongly.
	 * But all of that is before @offset, and adds up the same in any order.
	 */
	uint64_t base = merger->closed_bytes;
	TRY(measure_around(&measured, offset - base, end - base));
	*ret = find_group(&measured, offset - base);
	ret->offset += base;
	assert(ret->offset <= offset);
	ret->end = find_group(&measured, end - 1 - base).end;
	if (stops)
		put_stops(&measured, &ret->begin, stops);
	return NULL;
}

struct error *seek_key(const struct view *view, uint64_t offset, int64_t *ret)
{
	AUTO(block_merger) merger;
	TRY(merge_view_blocks(&merger, view, offset));
	struct line_range line;
	TRY(seek_lines(view, &merger, offset, offset + 1, NULL, &line));
	*ret = line.begin.key;
	return NULL;
}
