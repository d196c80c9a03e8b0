/*
 * Each stream is rendered in one go, which keeps one decoder and warm branches however many streams
 * there are. Merging only lists slices of that text; the one copy is made when it is read.
 *
 * Invariants of a segment that has rendered without error:
 * - Its text is its lines, by stream and then by position. @lines has the key and end of each.
 * - Its slices cover the text exactly once, in merged order.
 * - A block that lies wholly within it gave as many bytes as the index says, and no block gave
 *   more. Else the trace has changed, which is an error.
 *
 * Most blocks reach over several segments. Each leaves a stop where it ends in a stream, from which
 * the next goes on if it comes to that stream later; else it skips to its first event.
 */
#include "view/segment.h"

#include <assert.h>
#include <errno.h>

#include "base/cpu.h"
#include "format/printer.h"
#include "select/stream_cursor.h"

/* A yield is a system call, and with many streams a block gives only a few lines. */
#define TEXT_BETWEEN_YIELDS (64 * KIB)

#define CACHE_LINE 64
#define PREFETCH_BYTES 256

/* Where each stream's part of the rendered lines ends. */
struct run_ends {
	VECTOR(size_t) list;
};

DEFINE_VECTOR_DEINIT(run_ends, list);

/* Together, so that the loop over events reaches both through one register. */
struct renderer {
	struct stream_cursor cursor;
	struct printer printer;
};

static void renderer_deinit(struct renderer *renderer)
{
	stream_cursor_deinit(&renderer->cursor);
	printer_deinit(&renderer->printer);
}

/* Of a stream whose cursor gives no key before the segment's first. */
static ALWAYS_INLINE bool has_begun(const struct segment *segment, size_t stream,
				    const struct resume_point *resume)
{
	return likely(resume->key > segment->begin.key) || stream != segment->begin.stream ||
	       stream_pos_compare(resume->at, segment->begin.at) >= 0;
}

/* The cursor's event is in the segment, so those of its batch are too. */
static ALWAYS_INLINE void render_batch(struct segment *segment, struct renderer *renderer)
{
	struct stream_cursor *cursor = &renderer->cursor;
	struct batch batch = stream_cursor_batch(cursor);
	vector_reserve(&segment->lines, batch_size(batch));
	struct rendered_line *line = segment->lines.items + segment->lines.count;
	for (const struct event_ref *ref = batch.first; ref != batch.end; ref++) {
		printer_put_batched(&renderer->printer, stream_cursor_event(cursor), &batch, ref,
				    &segment->text);
		*line++ = (struct rendered_line){ ref->time, segment->text.length };
	}
	segment->lines.count = (size_t)(line - segment->lines.items);
	stream_cursor_pass(cursor, batch.end);
}

static ALWAYS_INLINE void render_events_inline(struct segment *segment, struct renderer *renderer,
					       size_t stream)
{
	struct stream_cursor *cursor = &renderer->cursor;
	while (segment->text.length <= segment->text_limit && stream_cursor_next(cursor)) {
		if (!has_begun(segment, stream, stream_cursor_resume_point(cursor)))
			continue;
		printer_put(&renderer->printer, stream_cursor_event(cursor), &segment->text);
		vector_push(&segment->lines, (struct rendered_line){ stream_cursor_key(cursor),
								     segment->text.length });
		if (stream_cursor_has_batches(cursor))
			render_batch(segment, renderer);
	}
}

FOR_EACH_CPU_VOID(render_events,
		  (struct segment * segment, struct renderer *renderer, size_t stream),
		  (segment, renderer, stream))

/* Renders those of the block's events that are in the segment, and leaves a stop after them. */
static struct error *walk_block(struct segment *segment, struct renderer *renderer,
				const struct view_block *block)
{
	const struct merge_pos *begin = &segment->begin, *end = &segment->end;
	struct stream_stops *stops = segment->source->stops;
	struct stream_stop start = stream_stops_find(stops, block->stream, begin, block->start);
	struct stream_pos stop = block->end;
	/* Of the events that have a cut's key, those of earlier streams are before it. */
	bool ends_inside = block->stream == end->stream && (end->at.packet || end->at.bit);
	wide_int from = (wide_int)begin->key + (block->stream < begin->stream);
	wide_int until = (wide_int)end->key - (block->stream >= end->stream && !ends_inside);
	if (ends_inside && stream_pos_compare(end->at, stop) < 0)
		stop = end->at;
	if (from > until || start.next_key > until ||
	    stream_pos_compare(start.resume.at, stop) >= 0)
		return NULL;

	struct stream_cursor *cursor = &renderer->cursor;
	segment->source->selection->trace_index->context->blocks_decoded++;
	printer_set_stream(&renderer->printer, block->stream_index->stream->name);
	stream_cursor_expect_input(cursor,
				   view_block_input(block, start.resume.key, (int64_t)until));
	stream_cursor_start(cursor, block->stream_index, &start.resume, stop, (int64_t)from,
			    (int64_t)until);
	render_events(segment, renderer, block->stream);
	TRY(stream_cursor_finish(cursor));
	if (segment->text.length > segment->text_limit)
		return error_create(EFBIG, "there is more text than was expected");
	if (stream_cursor_passed_last_key(cursor))
		stream_stops_put(stops, block->stream, end,
				 (struct stream_stop){ *stream_cursor_resume_point(cursor),
						       stream_cursor_key(cursor) });
	else if (!stop.bit)
		stream_stops_put(
			stops, block->stream, end,
			(struct stream_stop){ { .at = stop, .key = INT64_MIN }, INT64_MIN });
	return NULL;
}

/* Better no bytes than bytes at the wrong offsets. */
static struct error *check_length(const struct segment *segment, const struct view_block *block,
				  uint64_t length)
{
	struct merge_pos start = view_block_start(block), end = view_block_end(block);
	bool whole = merge_pos_compare(&start, &segment->begin) >= 0 &&
		     merge_pos_compare(&end, &segment->end) <= 0;
	if (whole ? length != block->size : length > block->size)
		return stream_index_mismatch(block->stream_index);
	return NULL;
}

static struct error *render_streams(struct segment *segment, struct run_ends *ends)
{
	const struct segment_source *source = segment->source;
	AUTO(renderer) renderer;
	stream_cursor_init(&renderer.cursor, source->selection, source->wanted);
	const struct trace_index *trace_index = source->selection->trace_index;
	printer_init(&renderer.printer, trace_index->formats, source->layout, trace_index->origin);
	view_blocks_sort(&segment->blocks);
	size_t first_line = 0, next_yield = 0;
	vector_for_each(block, &segment->blocks.list) {
		size_t length_before = segment->text.length;
		struct error *err = walk_block(segment, &renderer, block);
		stream_cursor_move_problems(&renderer.cursor, &segment->problems);
		TRY(err);
		if (source->is_measured)
			TRY(check_length(segment, block, segment->text.length - length_before));
		if (segment->text.length >= next_yield) {
			pool_give_way();
			next_yield = segment->text.length + TEXT_BETWEEN_YIELDS;
		}
		bool ends_stream = block == vector_last(&segment->blocks.list) ||
				   block[1].stream != block->stream;
		if (ends_stream && segment->lines.count > first_line) {
			vector_push(&ends->list, segment->lines.count);
			first_line = segment->lines.count;
		}
	}
	return NULL;
}

static void merge(struct segment *segment, const struct run_ends *ends)
{
	const struct rendered_line *lines = segment->lines.items;
	AUTO_VECTOR(struct line_run) runs = { 0 };
	size_t first = 0;
	vector_for_each(end, &ends->list) {
		vector_push(&runs, (struct line_run){ lines + first, lines + *end,
						      first ? lines[first - 1].end : 0 });
		first = *end;
	}
	vector_reserve(&segment->slices, segment->lines.count);
	segment->slices.count = merge_line_runs(runs.items, runs.count, segment->slices.items);
	assert(segment->slices.count <= segment->lines.count);
	assert(segment->text.length ==
	       (segment->slices.count ? vector_last(&segment->slices)->end : 0));
}

static void render(struct task *task)
{
	struct segment *segment = CONTAINER_OF(task, struct segment, task);
	segment->lines.count = segment->slices.count = 0;
	buffer_renew(&segment->text, segment->expected_size + segment->expected_size / 4);
	problems_deinit(&segment->problems);
	AUTO(run_ends) ends = { 0 };
	segment->error = render_streams(segment, &ends);
	if (!segment->error)
		merge(segment, &ends);
}

struct segment *segment_create(const struct segment_source *source)
{
	struct segment *segment = xcalloc(1, sizeof(*segment));
	segment->task.run = render;
	segment->source = source;
	segment->text_limit = SIZE_MAX;
	return segment;
}

void segment_destroy(struct segment *segment)
{
	if (!segment)
		return;
	error_destroy(segment->error);
	problems_deinit(&segment->problems);
	buffer_deinit(&segment->text);
	free(segment->blocks.list.items);
	free(segment->slices.items);
	free(segment->lines.items);
	free(segment);
}

size_t segment_memory(const struct segment *segment)
{
	return segment->text.capacity + segment->slices.capacity * sizeof(struct slice) +
	       segment->lines.capacity * sizeof(struct rendered_line) +
	       segment->blocks.list.capacity * sizeof(struct view_block);
}

void segment_plan(struct segment *segment, struct block_merger *merger, struct merge_pos begin,
		  struct merge_pos end)
{
	block_merger_close_before(merger, &begin);
	segment->begin = begin;
	segment->end = end;
	segment->expected_size = block_merger_estimate(merger, &begin, &end);
	segment->blocks.list.count = 0;
	vector_for_each(block, &merger->open.list) {
		struct merge_pos start = view_block_start(block);
		if (merge_pos_compare(&start, &end) < 0)
			vector_push(&segment->blocks.list, *block);
	}
	block_merger_close_before(merger, &end);
}

void segment_copy(const struct segment *segment, uint64_t offset, size_t size, char *out)
{
	assert(!segment->error && offset + size <= segment->text.length);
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
