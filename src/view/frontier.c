#include "view/frontier.h"

struct frontier_lane {
	size_t next_share;
	/* The blocks of the share before it; those from @next on are not admitted yet. */
	struct stretches blocks;
	size_t next;
};

static int compare_stretches(const void *left, const void *right)
{
	const struct stretch *a = left, *b = right;
	return a->lane != b->lane ? COMPARE(a->lane, b->lane)
				  : position_compare(a->start.at, b->start.at);
}

void stretches_sort(struct stretches *stretches)
{
	vector_sort(&stretches->list, compare_stretches);
}

void frontier_deinit(struct frontier *frontier)
{
	for (size_t i = 0; frontier->lanes && i < frontier->view->lanes.count; i++)
		free(frontier->lanes[i].blocks.list.items);
	free(frontier->lanes);
	free(frontier->open.list.items);
	free(frontier->heap.entries.items);
	buffer_deinit(&frontier->scratch);
	*frontier = (struct frontier){ 0 };
}

static struct error *load_share(struct frontier *frontier, size_t index)
{
	const struct view *view = frontier->view;
	const struct view_lane *view_lane = &view->lanes.items[index];
	struct frontier_lane *lane = &frontier->lanes[index];
	const struct piece *piece = view_lane->shares.items[lane->next_share].piece;
	struct varint_reader in;
	TRY(selection_blocks(view->selection, piece, &frontier->scratch, &in));
	lane->next_share++;
	lane->blocks.list.count = lane->next = 0;
	for (struct block block; block_next(&in, piece->unit->first_packet, &block);) {
		uint64_t size = view_bytes(view, view_lane, block.sums);
		if (size)
			vector_push(&lane->blocks.list,
				    (struct stretch){ index, block.start, block.end, block.last_key,
						      size });
	}
	return NULL;
}

/* False if the lane has no more blocks. Until a share is loaded, its start stands in. */
static bool next_key(const struct frontier *frontier, size_t index, int64_t *ret)
{
	const struct frontier_lane *lane = &frontier->lanes[index];
	const struct view_lane *view_lane = &frontier->view->lanes.items[index];
	if (lane->next < lane->blocks.list.count)
		*ret = lane->blocks.list.items[lane->next].start.key;
	else if (lane->next_share < view_lane->shares.count)
		*ret = view_lane->shares.items[lane->next_share].piece->outline.start.key;
	else
		return false;
	return true;
}

static void reorder_top(struct frontier *frontier)
{
	struct heap_entry top = frontier->heap.entries.items[0];
	if (next_key(frontier, top.rank, &top.key))
		heap_replace_top(&frontier->heap, top);
	else
		heap_pop(&frontier->heap);
}

/* Makes the top of the heap a lane whose next block is loaded. */
static struct error *settle(struct frontier *frontier)
{
	while (frontier->heap.entries.count) {
		size_t index = frontier->heap.entries.items[0].rank;
		if (frontier->lanes[index].next < frontier->lanes[index].blocks.list.count)
			break;
		TRY(load_share(frontier, index));
		reorder_top(frontier);
	}
	return NULL;
}

const struct stretch *frontier_next(const struct frontier *frontier)
{
	if (!frontier->heap.entries.count)
		return NULL;
	const struct frontier_lane *lane = &frontier->lanes[frontier->heap.entries.items[0].rank];
	return &lane->blocks.list.items[lane->next];
}

struct place frontier_place(const struct frontier *frontier)
{
	const struct stretch *next = frontier_next(frontier);
	return next ? stretch_start(next) : PLACE_END;
}

struct error *frontier_admit(struct frontier *frontier)
{
	const struct stretch *next = frontier_next(frontier);
	vector_push(&frontier->open.list, *next);
	frontier->admitted += next->size;
	frontier->lanes[next->lane].next++;
	reorder_top(frontier);
	return settle(frontier);
}

void frontier_retire(struct frontier *frontier, const struct place *cut)
{
	size_t kept = 0;
	vector_for_each(stretch, &frontier->open.list) {
		struct place end = stretch_end(stretch);
		if (place_compare(&end, cut) <= 0)
			frontier->retired += stretch->size;
		else
			frontier->open.list.items[kept++] = *stretch;
	}
	frontier->open.list.count = kept;
}

static struct place find_landmark(const struct view *view, uint64_t offset)
{
	size_t low = PARTITION_POINT(i, 0, view->landmarks.count,
				     view->landmarks.items[i].bound <= offset);
	return low ? view->landmarks.items[low - 1].place : PLACE_START;
}

static bool ends_by(const struct share *share, size_t lane, const struct place *cut)
{
	const struct block *outline = &share->piece->outline;
	return place_compare(&(struct place){ outline->last_key, lane, outline->end }, cut) <= 0;
}

struct error *frontier_init(struct frontier *frontier, const struct view *view, uint64_t offset)
{
	*frontier = (struct frontier){ view, .lanes = xcalloc(view->lanes.count,
							      sizeof(struct frontier_lane)) };
	struct place landmark = find_landmark(view, offset);
	for (size_t i = 0; i < view->lanes.count; i++) {
		const struct view_lane *lane = &view->lanes.items[i];
		size_t done = PARTITION_POINT(s, 0, lane->shares.count,
					      ends_by(&lane->shares.items[s], i, &landmark));
		frontier->lanes[i].next_share = done;
		frontier->admitted +=
			done < lane->shares.count ? lane->shares.items[done].before : lane->size;
		int64_t key;
		if (next_key(frontier, i, &key))
			heap_push(&frontier->heap, (struct heap_entry){ key, i });
	}
	frontier->retired = frontier->admitted;
	TRY(settle(frontier));
	/* This passes the landmark, since all that starts before it is within its bound. */
	for (const struct stretch *next;
	     (next = frontier_next(frontier)) && frontier->admitted + next->size <= offset;)
		TRY(frontier_admit(frontier));
	struct place cut = frontier_place(frontier);
	frontier_retire(frontier, &cut);
	return NULL;
}

/* The part of @block before @cut, supposing that its events come at an even rate. */
static double fraction_before(const struct stretch *block, const struct place *cut)
{
	struct place start = stretch_start(block), end = stretch_end(block);
	if (place_compare(cut, &start) <= 0)
		return 0;
	if (place_compare(cut, &end) >= 0)
		return 1;
	return ((double)((uint64_t)cut->key - (uint64_t)start.key) + 0.5) /
	       ((double)((uint64_t)end.key - (uint64_t)start.key) + 1);
}

uint64_t frontier_estimate(const struct frontier *frontier, const struct place *begin,
			   const struct place *end)
{
	double bytes = 0;
	vector_for_each(block, &frontier->open.list)
		bytes += (double)block->size *
			 (fraction_before(block, end) - fraction_before(block, begin));
	return (uint64_t)MAX(bytes, 0);
}

struct place frontier_cut_after(const struct frontier *frontier, const struct place *begin,
				struct place end, uint64_t size)
{
	wide_int key = PARTITION_POINT_OF(
		wide_int, k, (wide_int)begin->key + 1, end.key,
		frontier_estimate(frontier, begin, &(struct place){ (int64_t)k }) < size);
	return key < end.key ? (struct place){ (int64_t)key } : end;
}
