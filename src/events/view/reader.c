/*
 * A cursor is a sequence of segments in a row, and the block merger that plans the next.
 *
 * Invariants of a cursor, while its mutex is free:
 * - Each segment begins at the cut where the one before it ends, and the last ends at @planned.
 * - The first @ready are rendered, and hold exactly the bytes from @start to before @end. The
 *   others may be rendering on any worker, and have no offset yet.
 * - The cache is charged for all that it holds, with an estimate for what is not rendered yet.
 * - After an error or an eviction it holds nothing, and its next read seeks.
 *
 * A cursor's mutex is taken before the reader's, never after.
 */
#include "view/reader.h"

#include <assert.h>

#include "base/interrupt.h"
#include "view/seek.h"
#include "view/segment.h"

/* The kernel has a few reads under way, which come in any order. They are usually of 256 KiB. */
#define LEAST_SLACK (512 * KIB)
#define READS_UNDER_WAY 3

#define FIRST_SEGMENT (128 * KIB)
/* However many files are being read. With less, a segment's system calls would dominate. */
#define LEAST_SEGMENT (32 * KIB)
#define BACKWARD_STRIDE MIB

#define KEPT_CURSORS 32

struct held_segment {
	struct segment *segment;
	size_t memory;
	/* Once it is ready. */
	uint64_t offset, bytes_read;
};

struct cursor {
	struct reader *reader;
	struct cache_holder holder;
	/* Under the reader's mutex: the offsets it has or soon will, and who is using it. */
	uint64_t low, high;
	unsigned int users;
	uint64_t last_used;

	pthread_mutex_t mutex; /* over the rest */
	struct segment_source source;
	struct block_merger merger; /* its source is NULL until the first seek */
	struct merge_pos planned; /* where the last segment ends */
	/* In order. The first @ready are rendered and have their offsets, from @start to @end. */
	VECTOR(struct held_segment) segments;
	size_t ready;
	uint64_t start, end;
	uint64_t next_size;
	size_t share; /* of the cache, when it last planned a segment */
	struct segment *spare;
};

struct reader {
	struct view *view;
	struct pool *pool;
	struct read_cache *cache;
	size_t pinned; /* for the view */
	pthread_mutex_t mutex;
	VECTOR(struct cursor *) cursors;
	uint64_t clock;
};

/* How far from a cursor a read of these bytes may be and still be part of reading on. */
static uint64_t slack(uint64_t offset, uint64_t end)
{
	return MAX(READS_UNDER_WAY * (end - offset), LEAST_SLACK);
}

struct reader *reader_create(struct view *view, struct read_cache *cache)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));
	reader->view = view;
	reader->pool = view->selection->trace_index->context->pool;
	reader->cache = cache;
	pthread_mutex_init(&reader->mutex, NULL);
	return reader;
}

static size_t cursor_memory(const struct cursor *cursor)
{
	size_t bytes = block_merger_memory(&cursor->merger) +
		       stream_stops_memory(cursor->source.stops) +
		       (cursor->spare ? segment_memory(cursor->spare) : 0);
	vector_for_each(held, &cursor->segments)
		bytes += held->memory;
	return bytes;
}

/* Keeps one as the spare, if it may: fresh memory costs a page fault for every 30 lines. */
static void drop_segment(struct cursor *cursor, struct segment *segment)
{
	pool_cancel(cursor->reader->pool, &segment->task);
	if (cursor->spare || segment->error || segment_memory(segment) > cursor->share / 3)
		segment_destroy(segment);
	else
		cursor->spare = segment;
}

static void clear_cursor(struct cursor *cursor)
{
	while (cursor->segments.count)
		drop_segment(cursor, cursor->segments.items[--cursor->segments.count].segment);
	cursor->ready = 0;
	segment_destroy(cursor->spare);
	cursor->spare = NULL;
	block_merger_deinit(&cursor->merger);
	stream_stops_destroy(cursor->source.stops);
	cursor->source.stops = NULL;
}

static void evict_cursor(struct cache_holder *holder)
{
	struct cursor *cursor = CONTAINER_OF(holder, struct cursor, holder);
	if (pthread_mutex_trylock(&cursor->mutex) != 0)
		return;
	clear_cursor(cursor);
	read_cache_charge(cursor->reader->cache, holder, 0);
	pthread_mutex_unlock(&cursor->mutex);
}

static struct cursor *cursor_create(struct reader *reader)
{
	const struct view *view = reader->view;
	struct cursor *cursor = xmalloc(sizeof(*cursor));
	*cursor = (struct cursor){ .reader = reader,
				   .holder.evict = evict_cursor,
				   .source = { view->selection, view->wanted, view->layout,
					       .is_measured = true } };
	pthread_mutex_init(&cursor->mutex, NULL);
	return cursor;
}

void reader_destroy(struct reader *reader)
{
	if (!reader)
		return;
	vector_for_each(cursor, &reader->cursors) {
		read_cache_leave(reader->cache, &(*cursor)->holder);
		clear_cursor(*cursor);
		free((*cursor)->segments.items);
		pthread_mutex_destroy(&(*cursor)->mutex);
		free(*cursor);
	}
	free(reader->cursors.items);
	reader->cache->pinned -= reader->pinned;
	pthread_mutex_destroy(&reader->mutex);
	view_destroy(reader->view);
	free(reader);
}

/* Adds the segment from cursor->planned to @end. */
static struct segment *append_segment(struct cursor *cursor, struct merge_pos end)
{
	struct segment *segment = cursor->spare ? cursor->spare : segment_create(&cursor->source);
	cursor->spare = NULL;
	segment_plan(segment, &cursor->merger, cursor->planned, end);
	cursor->planned = end;
	size_t expected = (size_t)((double)segment->expected_size * SEGMENT_OVERHEAD);
	vector_push(&cursor->segments,
		    (struct held_segment){ segment, MAX(segment_memory(segment), expected) });
	return segment;
}

static bool all_planned(const struct cursor *cursor)
{
	return cursor->planned.stream == MERGE_POS_END.stream;
}

/* The text that fits the cursor's share. */
static uint64_t text_allowance(const struct cursor *cursor)
{
	size_t fixed =
		block_merger_memory(&cursor->merger) + stream_stops_memory(cursor->source.stops);
	return (uint64_t)((double)(cursor->share - MIN(fixed, cursor->share)) / SEGMENT_OVERHEAD);
}

/* How many segments it may hold: if it can, one for each worker, one waiting and one being read. */
static size_t segment_allowance(const struct cursor *cursor)
{
	unsigned int threads = pool_threads(cursor->reader->pool);
	uint64_t text = text_allowance(cursor);
	/* With many streams, larger segments save more than the one that waits does. */
	bool has_room = text / (threads + 3) >= segment_best_size(&cursor->merger);
	return threads > 1 ? MAX(MIN(text / MIB, threads + 1 + has_room), 1) : 1;
}

static struct error *plan_next(struct cursor *cursor)
{
	cursor->share = read_cache_share(cursor->reader->cache, &cursor->holder);
	/* One more is the spare. */
	uint64_t allowed = text_allowance(cursor) / (segment_allowance(cursor) + 1);
	uint64_t size = MIN(MIN(cursor->next_size, segment_best_size(&cursor->merger)),
			    MAX(allowed, LEAST_SEGMENT));
	cursor->next_size = size * 4;
	struct merge_pos end;
	TRY(block_merger_plan(&cursor->merger, &cursor->planned, size, &end));
	append_segment(cursor, end);
	return NULL;
}

static struct error *plan_ahead(struct cursor *cursor)
{
	while (cursor->next_size > 4 * FIRST_SEGMENT && !all_planned(cursor) &&
	       cursor->segments.count - cursor->ready + 1 < segment_allowance(cursor)) {
		TRY(plan_next(cursor));
		pool_submit(cursor->reader->pool, &vector_last(&cursor->segments)->segment->task);
	}
	return NULL;
}

/* Gives the first segment that is not ready, and has been rendered, its offset. */
static struct error *accept_segment(struct cursor *cursor)
{
	assert(cursor->ready < cursor->segments.count);
	struct held_segment *held = &cursor->segments.items[cursor->ready];
	const struct segment *segment = held->segment;
	trace_index_note_damage(cursor->source.selection->trace_index, &segment->problems);
	if (segment->error)
		return error_copy(segment->error);
	held->offset = cursor->end;
	held->memory = segment_memory(segment);
	cursor->end += segment->text.length;
	cursor->ready++;
	return NULL;
}

/* Makes one more segment ready. */
static struct error *advance(struct cursor *cursor)
{
	bool is_planned = cursor->ready < cursor->segments.count;
	if (!is_planned && all_planned(cursor))
		return trace_index_mismatch();
	if (!is_planned)
		TRY(plan_next(cursor));
	TRY(plan_ahead(cursor));
	struct task *task = &cursor->segments.items[cursor->ready].segment->task;
	if (is_planned)
		pool_join(cursor->reader->pool, task);
	else
		task->run(task);
	TRY(accept_segment(cursor));
	return plan_ahead(cursor);
}

static struct error *seek_cursor(struct cursor *cursor, uint64_t offset, uint64_t end)
{
	const struct view *view = cursor->reader->view;
	clear_cursor(cursor);
	cursor->next_size = FIRST_SEGMENT;
	cursor->planned = MERGE_POS_START;
	cursor->start = cursor->end = 0;
	cursor->source.stops = stream_stops_create(view->streams.count);
	TRY(merge_view_blocks(&cursor->merger, view, offset));
	if (!offset)
		return NULL;
	struct line_range lines;
	TRY(seek_lines(view, &cursor->merger, offset, end, cursor->source.stops, &lines));
	cursor->start = cursor->end = lines.offset;
	cursor->planned = lines.begin;
	struct segment *segment = append_segment(cursor, lines.end);
	cursor->segments.items->bytes_read = offset - lines.offset;
	segment->task.run(&segment->task);
	return accept_segment(cursor);
}

/* Drops the first segments, if they end by @offset or the kernel has had all their bytes. */
static void drop_used_segments(struct cursor *cursor, uint64_t offset)
{
	for (struct held_segment *first = cursor->segments.items; cursor->ready; cursor->ready--) {
		assert(first->offset == cursor->start);
		size_t length = first->segment->text.length;
		/* Without the page cache, the few lines that a seek found may be read again. */
		bool is_used = first->bytes_read >= length &&
			       (cursor->ready > 1 || length > LEAST_SEGMENT);
		if (!is_used && first->offset + length > offset)
			break;
		cursor->start += length;
		drop_segment(cursor, first->segment);
		memmove(first, first + 1, --cursor->segments.count * sizeof(*first));
	}
}

static void copy_ready(struct cursor *cursor, uint64_t offset, uint64_t end, char *out)
{
	for (size_t i = 0; i < cursor->ready && offset < end; i++) {
		struct held_segment *held = &cursor->segments.items[i];
		uint64_t segment_end = MIN(held->offset + held->segment->text.length, end);
		if (segment_end <= offset)
			continue;
		segment_copy(held->segment, offset - held->offset, segment_end - offset, out);
		held->bytes_read += segment_end - offset;
		out += segment_end - offset;
		offset = segment_end;
	}
	assert(offset == end);
}

static struct error *read_cursor(struct cursor *cursor, uint64_t offset, uint64_t end, char *out)
{
	uint64_t near = slack(offset, end), stride = 0;
	if (!cursor->merger.source || offset < cursor->start || offset > cursor->end + near) {
		if (cursor->merger.source && offset < cursor->start && end + near > cursor->start) {
			cursor->share = read_cache_share(cursor->reader->cache, &cursor->holder);
			stride = MIN(text_allowance(cursor) / 2, BACKWARD_STRIDE);
		}
		TRY(seek_cursor(cursor, offset - MIN(offset, stride), end));
	}
	while (cursor->end < end)
		TRY(advance(cursor));
	copy_ready(cursor, offset, end, out);
	drop_used_segments(cursor, offset - MIN(offset, near));
	return NULL;
}

static void prepare_reads(struct reader *reader)
{
	view_prepare_reads(reader->view);
	reader->pinned = view_memory(reader->view);
	reader->cache->pinned += reader->pinned;
}

/* The nearest cursor that is near enough; else a new one, or the one unused for longest. */
static struct cursor *choose_cursor(struct reader *reader, uint64_t offset, uint64_t end)
{
	SCOPED_LOCK(&reader->mutex);
	if (!reader->cursors.count)
		prepare_reads(reader);
	struct cursor *chosen = NULL, *oldest = NULL;
	uint64_t least = slack(offset, end) + 1;
	vector_for_each(item, &reader->cursors) {
		struct cursor *cursor = *item;
		uint64_t distance = offset < cursor->low ? 1 + cursor->low - MIN(end, cursor->low)
							 : offset - MIN(offset, cursor->high);
		if (distance < least) {
			chosen = cursor;
			least = distance;
		}
		if (!cursor->users && (!oldest || cursor->last_used < oldest->last_used))
			oldest = cursor;
	}
	if (!chosen) {
		chosen = reader->cursors.count < KEPT_CURSORS ? NULL : oldest;
		if (!chosen) {
			chosen = cursor_create(reader);
			vector_push(&reader->cursors, chosen);
		}
		chosen->low = offset;
		chosen->high = end;
	}
	chosen->users++;
	chosen->last_used = ++reader->clock;
	return chosen;
}

static struct error *read_lines(struct reader *reader, uint64_t offset, uint64_t end, char *out)
{
	struct cursor *cursor = choose_cursor(reader, offset, end);
	pthread_mutex_lock(&cursor->mutex);
	struct error *err = read_cursor(cursor, offset, end, out);
	if (err)
		clear_cursor(cursor);
	read_cache_charge(reader->cache, &cursor->holder, cursor_memory(cursor));
	pthread_mutex_lock(&reader->mutex);
	cursor->low = cursor->start;
	cursor->high = cursor->end;
	cursor->users--;
	pthread_mutex_unlock(&reader->mutex);
	pthread_mutex_unlock(&cursor->mutex);
	read_cache_note_read(reader->cache, &cursor->holder, end - offset);
	return err;
}

struct error *reader_read(struct reader *reader, uint64_t offset, size_t size, char *out)
{
	const struct buffer *header = &reader->view->header;
	uint64_t end = offset + size;
	if (offset < header->length) {
		size_t part = MIN(end, header->length) - offset;
		out = mempcpy(out, header->data + offset, part);
		offset += part;
	}
	return offset < end ? read_lines(reader, offset - header->length, end - header->length, out)
			    : NULL;
}
