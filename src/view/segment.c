#include "view/segment.h"

#include <errno.h>

#include "base/cpu.h"
#include "view/scribe.h"

/* Bounds the work in a segment of a rare class, whose blocks add few bytes each. */
#define MOST_NEW_BLOCKS 64

#define CACHE_LINE 64
#define PREFETCH_BYTES 256

/* Where each stream's part of the rendered lines ends. */
struct pile_ends {
	VECTOR(size_t) list;
};

static ALWAYS_INLINE bool is_between(const struct segment *segment, size_t lane,
				     const struct bookmark *mark)
{
	if (likely(mark->key > segment->begin.key && mark->key < segment->end.key))
		return true;
	struct place place = { mark->key, lane, mark->at };
	return place_compare(&place, &segment->begin) >= 0 &&
	       place_compare(&place, &segment->end) < 0;
}

/* The walker's event is in the segment, so those that follow are too, up to its last key. */
static ALWAYS_INLINE void render_batch(struct segment *segment, struct scribe *scribe)
{
	struct batch batch =
		batch_through_time(walker_batch(&scribe->walker), segment->end.key - 1);
	vector_reserve(&segment->lines, batch_size(batch));
	struct rendered_line *line = segment->lines.items + segment->lines.count;
	for (const struct spot *spot = batch.first; spot != batch.end; spot++) {
		printer_put_spot(&scribe->printer, &scribe->walker.event, &batch, spot,
				 &segment->text);
		*line++ = (struct rendered_line){ spot->time, segment->text.length };
	}
	segment->lines.count = (size_t)(line - segment->lines.items);
	walker_pass(&scribe->walker, batch.end);
}

static ALWAYS_INLINE void render_events_inline(struct segment *segment, struct scribe *scribe,
					       size_t lane)
{
	struct walker *walker = &scribe->walker;
	while (scribe_next(scribe)) {
		if (!is_between(segment, lane, &walker->mark))
			continue;
		printer_put(&scribe->printer, &walker->event, &segment->text);
		vector_push(&segment->lines,
			    (struct rendered_line){ walker->mark.key, segment->text.length });
		if (!scribe->filtering.filter && walker->mark.key < segment->end.key)
			render_batch(segment, scribe);
	}
}

FOR_EACH_CPU_VOID(render_events, (struct segment * segment, struct scribe *scribe, size_t lane),
		  (segment, scribe, lane))

static struct error *render_block(struct segment *segment, struct scribe *scribe,
				  const struct stretch *block)
{
	const struct track *track = segment->view->lanes.items[block->lane].track;
	size_t length_before = segment->text.length;
	segment->view->selection->ledger->office->blocks_decoded++;
	scribe_start(scribe, track, &block->start, block->end, segment->begin.key,
		     segment->end.key);
	render_events(segment, scribe, block->lane);
	TRY(walker_finish(&scribe->walker));

	/* Better no bytes than bytes at the wrong offsets. */
	struct place start = stretch_start(block), end = stretch_end(block);
	bool whole = place_compare(&start, &segment->begin) >= 0 &&
		     place_compare(&end, &segment->end) <= 0;
	uint64_t length = segment->text.length - length_before;
	if (whole ? length != block->size : length > block->size)
		return error_create(EIO, "stream %s no longer matches its index",
				    track->stream->name);
	return NULL;
}

static struct error *render_lanes(struct segment *segment, struct pile_ends *ends)
{
	const struct view *view = segment->view;
	CLEANUP(scribe_deinit) struct scribe scribe;
	scribe_init(&scribe, view->selection, view->wanted, view->layout);
	stretches_sort(&segment->blocks);
	size_t first_line = 0;
	vector_for_each(block, &segment->blocks.list) {
		TRY(render_block(segment, &scribe, block));
		pool_give_way();
		bool ends_lane =
			block == vector_last(&segment->blocks.list) || block[1].lane != block->lane;
		if (ends_lane && segment->lines.count > first_line) {
			vector_push(&ends->list, segment->lines.count);
			first_line = segment->lines.count;
		}
	}
	return NULL;
}

static void merge(struct segment *segment, const struct pile_ends *ends)
{
	const struct rendered_line *lines = segment->lines.items;
	AUTO_VECTOR(struct pile) piles = { 0 };
	size_t first = 0;
	vector_for_each(end, &ends->list) {
		vector_push(&piles, (struct pile){ lines + first, lines + *end,
						   first ? lines[first - 1].end : 0 });
		first = *end;
	}
	vector_reserve(&segment->slices, segment->lines.count);
	segment->slices.count = merge_piles(piles.items, piles.count, segment->slices.items);
}

static void render(struct task *task)
{
	struct segment *segment = CONTAINER_OF(task, struct segment, task);
	segment->lines.count = segment->slices.count = 0;
	buffer_renew(&segment->text, segment->expected_size + segment->expected_size / 4);
	CLEANUP(free_indirect) struct pile_ends ends = { 0 };
	segment->error = render_lanes(segment, &ends);
	if (!segment->error)
		merge(segment, &ends);
}

struct segment *segment_create(const struct view *view)
{
	struct segment *segment = xcalloc(1, sizeof(*segment));
	segment->task.run = render;
	segment->view = view;
	return segment;
}

void segment_destroy(struct segment *segment)
{
	if (!segment)
		return;
	error_destroy(segment->error);
	buffer_deinit(&segment->text);
	free(segment->blocks.list.items);
	free(segment->slices.items);
	free(segment->lines.items);
	free(segment);
}

void segment_plan_between(struct segment *segment, struct frontier *frontier, struct place begin,
			  struct place end)
{
	frontier_retire(frontier, &begin);
	segment->begin = begin;
	segment->end = end;
	segment->expected_size = frontier_estimate(frontier, &begin, &end);
	segment->blocks.list.count = 0;
	vector_for_each(block, &frontier->open.list) {
		struct place start = stretch_start(block);
		if (place_compare(&start, &end) < 0)
			vector_push(&segment->blocks.list, *block);
	}
	frontier_retire(frontier, &end);
}

struct error *segment_plan(struct segment *segment, struct frontier *frontier, struct place begin,
			   uint64_t size)
{
	frontier_retire(frontier, &begin);
	size_t most_open = 4 * frontier->open.list.count + MOST_NEW_BLOCKS;
	struct place end = frontier_place(frontier);
	uint64_t expected = frontier_estimate(frontier, &begin, &end);
	while (expected < size / 4 * 3 && frontier_next(frontier) &&
	       frontier->open.list.count < most_open) {
		uint64_t goal = frontier->admitted + size - expected;
		while (frontier->admitted < goal && frontier_next(frontier) &&
		       frontier->open.list.count < most_open)
			TRY(frontier_admit(frontier));
		end = frontier_place(frontier);
		expected = frontier_estimate(frontier, &begin, &end);
	}
	/* Many streams whose blocks start together give nothing for long, and then too much. */
	if (expected > size + size / 4)
		end = frontier_cut_after(frontier, &begin, end, size);
	segment_plan_between(segment, frontier, begin, end);
	return NULL;
}

void segment_copy(const struct segment *segment, uint64_t offset, size_t size, char *out)
{
	const struct slice *slices = segment->slices.items;
	size_t low = PARTITION_POINT(i, 0, segment->slices.count, slices[i].end <= offset);
	uint64_t end = offset + size;
	for (const struct slice *slice = &slices[low]; offset < end; slice++) {
		/* Another core wrote the text. A stream's next slice starts where this one ends. */
		for (size_t ahead = 0; ahead < PREFETCH_BYTES; ahead += CACHE_LINE)
			__builtin_prefetch(segment->text.data +
					   MIN(slice->text_end + ahead, segment->text.length));
		size_t length = MIN(slice->end, end) - offset;
		memcpy(out, segment->text.data + slice->text_end - (slice->end - offset), length);
		out += length;
		offset += length;
	}
}
