#include "select/event_cursor.h"

#include <assert.h>

/* Shared by the read buffers of a range's streams. The walkers' tables may take as much. */
#define INPUT_BUDGET (8 * MIB)
#define LEAST_READ_SIZE (2 * KIB)

void event_cursor_init(struct event_cursor *cursor, const struct selection *selection,
		       const bool *wanted)
{
	*cursor = (struct event_cursor){
		.selection = selection,
		.wanted = selection_wanted(selection, NULL),
		.open = xcalloc(selection->stream_count, sizeof(struct open_stream *)),
		.current_ranges = xcalloc(selection->stream_count, sizeof(size_t)),
	};
	size_t class_count = selection->trace_index->trace_set->catalog->class_count;
	if (wanted && !cursor->wanted)
		cursor->wanted = xmemdup(wanted, class_count);
	for (size_t i = 0; wanted && i < class_count; i++)
		cursor->wanted[i] &= wanted[i];
}

static struct error *close_stream(struct event_cursor *cursor, struct open_stream *open)
{
	cursor->packet_serial =
		MAX(cursor->packet_serial, stream_cursor_event(&open->cursor)->packet_serial);
	cursor->open[open->stream] = NULL;
	vector_push(&cursor->unused, open);
	return stream_cursor_finish(&open->cursor);
}

/* What went wrong beyond the events that were asked for is no error. */
static void close_all(struct event_cursor *cursor)
{
	vector_for_each(slot, &cursor->slots) {
		if (cursor->open[(*slot)->stream] == *slot)
			error_destroy(close_stream(cursor, *slot));
	}
	cursor->heap.entries.count = 0;
	cursor->current = NULL;
}

struct error *event_cursor_finish(struct event_cursor *cursor)
{
	struct error *err = cursor->error;
	cursor->error = NULL;
	close_all(cursor);
	return err;
}

void event_cursor_deinit(struct event_cursor *cursor)
{
	error_destroy(event_cursor_finish(cursor));
	vector_for_each(slot, &cursor->slots) {
		stream_cursor_deinit(&(*slot)->cursor);
		free(*slot);
	}
	free(cursor->slots.items);
	free(cursor->unused.items);
	free(cursor->heap.entries.items);
	free(cursor->open);
	free(cursor->ranges.items);
	free(cursor->current_ranges);
	free(cursor->wanted);
}

static void restart(struct event_cursor *cursor, struct merge_pos begin, struct merge_pos end,
		    size_t stream_count)
{
	error_destroy(event_cursor_finish(cursor));
	cursor->ranges.count = 0;
	cursor->begin = begin;
	cursor->end = end;
	cursor->read_size = MAX(INPUT_BUDGET / MAX(stream_count, 1), LEAST_READ_SIZE);
}

/* Puts the stream of a range into the heap, to be opened there. */
static void await_range(struct event_cursor *cursor, size_t index)
{
	const struct stream_range *range = &cursor->ranges.items[index];
	const struct resume_point *start = &range->start;
	const struct packet_list *list =
		&cursor->selection->streams[range->stream].stream_index->list;
	assert(start->at.packet < list->packet_count);
	int64_t key = start->at.bit ? start->key : packet_list_get(list, start->at.packet).min_key;
	cursor->current_ranges[range->stream] = index;
	heap_push(&cursor->heap, (struct heap_entry){ key, range->stream });
}

static void add_stream(struct event_cursor *cursor, const struct stream_range *range)
{
	assert(range->stream < cursor->selection->stream_count);
	if (stream_pos_compare(range->start.at, range->end) >= 0)
		return;
	bool is_first =
		!cursor->ranges.count || vector_last(&cursor->ranges)->stream != range->stream;
	vector_push(&cursor->ranges, *range);
	if (is_first)
		await_range(cursor, cursor->ranges.count - 1);
}

void event_cursor_start(struct event_cursor *cursor, const struct event_range *range)
{
	restart(cursor, range->begin, range->end, range->stream_count);
	for (size_t i = 0; i < range->stream_count; i++)
		add_stream(cursor, &range->streams[i]);
}

void event_cursor_fail(struct event_cursor *cursor, struct error *err)
{
	assert(!cursor->ranges.count);
	error_destroy(cursor->error);
	cursor->error = err;
}

void event_cursor_start_all(struct event_cursor *cursor)
{
	const struct selection *selection = cursor->selection;
	restart(cursor, MERGE_POS_START, MERGE_POS_END, selection->stream_count);
	for (size_t i = 0; i < selection->stream_count; i++) {
		struct stream_range range = { .stream = i };
		stream_index_find_packets(selection->streams[i].stream_index, selection->from,
					  selection->until, &range.start.at.packet,
					  &range.end.packet);
		add_stream(cursor, &range);
	}
}

static struct open_stream *take_slot(struct event_cursor *cursor)
{
	if (cursor->unused.count)
		return cursor->unused.items[--cursor->unused.count];
	struct open_stream *open = xmalloc(sizeof(*open));
	stream_cursor_init(&open->cursor, cursor->selection, cursor->wanted);
	stream_cursor_limit_reads(&open->cursor, cursor->read_size);
	open->slot = cursor->slots.count;
	vector_push(&cursor->slots, open);
	return open;
}

static bool is_before(const struct open_stream *open, const struct merge_pos *cut)
{
	struct merge_pos pos = { stream_cursor_key(&open->cursor), open->stream,
				 stream_cursor_pos(&open->cursor) };
	return merge_pos_compare(&pos, cut) < 0;
}

/* Returns whether it has an event at or after the range's beginning, and stands on it. */
static bool open_stream(struct event_cursor *cursor, size_t stream)
{
	const struct stream_range *range = &cursor->ranges.items[cursor->current_ranges[stream]];
	struct open_stream *open = cursor->open[stream] = take_slot(cursor);
	open->stream = stream;
	stream_cursor_event(&open->cursor)->packet_serial = cursor->packet_serial;
	stream_cursor_start(&open->cursor, cursor->selection->streams[stream].stream_index,
			    &range->start, range->end, cursor->begin.key, cursor->end.key);
	while (stream_cursor_next(&open->cursor)) {
		if (!is_before(open, &cursor->begin))
			return true;
	}
	return false;
}

/* Puts a stream into the heap, or closes it until its next range. */
static void put_back(struct event_cursor *cursor, struct open_stream *open, bool has_event)
{
	if (has_event) {
		heap_push(&cursor->heap,
			  (struct heap_entry){ stream_cursor_key(&open->cursor), open->stream });
		return;
	}
	cursor->error = close_stream(cursor, open);
	size_t next = cursor->current_ranges[open->stream] + 1;
	if (next < cursor->ranges.count && cursor->ranges.items[next].stream == open->stream)
		await_range(cursor, next);
}

bool event_cursor_advance(struct event_cursor *cursor, bool current_has_event)
{
	if (cursor->current)
		put_back(cursor, cursor->current, current_has_event);
	cursor->current = NULL;
	while (cursor->heap.entries.count && !cursor->error) {
		struct heap_entry top = cursor->heap.entries.items[0];
		const struct open_stream *open = cursor->open[top.rank];
		if (open ? !is_before(open, &cursor->end) : top.key > cursor->end.key)
			break;
		heap_pop(&cursor->heap);
		if (open) {
			event_cursor_set_current(cursor, top.rank);
			return true;
		}
		bool has_event = open_stream(cursor, top.rank);
		put_back(cursor, cursor->open[top.rank], has_event);
	}
	return false;
}
