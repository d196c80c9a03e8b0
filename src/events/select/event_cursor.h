/*
 * Gives a selection's events in merged order. Not thread-safe, but any number may share a
 * selection.
 *
 * It is a heap of stream cursors. A stream is opened only when its first event may be next, and
 * closed after its last, so memory follows the streams that are active at once.
 */
#ifndef CTFFS_SELECT_EVENT_CURSOR_H
#define CTFFS_SELECT_EVENT_CURSOR_H

#include "base/heap.h"
#include "select/merge_pos.h"
#include "select/stream_cursor.h"

struct stream_range {
	size_t stream; /* in the selection */
	/* Of an event, or only the start of a packet: { .at = { packet } }. */
	struct resume_point start;
	struct stream_pos end;
};

/* The events of @streams from @begin to before @end. A stream's ranges are adjacent, in order. */
struct event_range {
	struct merge_pos begin, end;
	const struct stream_range *streams;
	size_t stream_count;
};

/* Once its stream ends, it serves the next that is opened. */
struct open_stream {
	struct stream_cursor cursor;
	size_t stream;
	size_t slot; /* in event_cursor.slots */
};

/* Its members are here only so that the functions below can be inlined. */
struct event_cursor {
	struct open_stream *current; /* or NULL */
	/* While its keys are below this, the current stream stays first. */
	int64_t key_limit;
	/* The other streams: by their next event, or if not open yet by a key no later. */
	struct heap heap;
	struct open_stream **open; /* by stream; NULL unless it is open */
	struct merge_pos begin, end;

	const struct selection *selection;
	bool *wanted;
	VECTOR(struct stream_range) ranges;
	size_t *current_ranges; /* by stream: an index into @ranges */
	VECTOR(struct open_stream *) slots, unused;
	size_t read_size;
	uint64_t packet_serial; /* the highest that a closed stream gave */
	struct error *error;
};

/*
 * Will give only the classes that are @wanted, which is by catalog class, or NULL for all; it is
 * copied. The selection's packets must have been found; it need not be counted.
 */
void event_cursor_init(struct event_cursor *cursor, const struct selection *selection,
		       const bool *wanted);
void event_cursor_deinit(struct event_cursor *cursor);

/* Either of these may be called at any time, and reuses the buffers. @range is copied. */
void event_cursor_start(struct event_cursor *cursor, const struct event_range *range);
void event_cursor_start_all(struct event_cursor *cursor);

/* Leaves a cursor that was started on no ranges with @err, which it takes. */
void event_cursor_fail(struct event_cursor *cursor, struct error *err);

/* For event_cursor_next(): opens and closes streams, and finds the end. */
bool event_cursor_advance(struct event_cursor *cursor, bool current_has_event);

/* For event_cursor_next(): @stream has the first event, and is not in the heap. */
static ALWAYS_INLINE void event_cursor_set_current(struct event_cursor *cursor, size_t stream)
{
	const struct heap_entry *second = cursor->heap.entries.items;
	cursor->current = cursor->open[stream];
	cursor->key_limit = cursor->heap.entries.count && second->key < cursor->end.key
				    ? second->key + (stream < second->rank)
				    : cursor->end.key;
}

/* Moves to the next event. After false, see event_cursor_finish(). */
static ALWAYS_INLINE bool event_cursor_next(struct event_cursor *cursor)
{
	struct open_stream *current = cursor->current;
	if (unlikely(!current || !stream_cursor_next(&current->cursor)))
		return event_cursor_advance(cursor, false);
	int64_t key = stream_cursor_key(&current->cursor);
	if (key < cursor->key_limit)
		return true;
	/* Below the end's key, the limit comes from the heap's top, which is then next. */
	if (unlikely(cursor->key_limit == cursor->end.key))
		return event_cursor_advance(cursor, true);
	size_t next = cursor->heap.entries.items[0].rank;
	if (unlikely(!cursor->open[next]))
		return event_cursor_advance(cursor, true);
	heap_replace_top(&cursor->heap, (struct heap_entry){ key, current->stream });
	event_cursor_set_current(cursor, next);
	return true;
}

/* The error that ended the events early, if any. */
struct error *event_cursor_finish(struct event_cursor *cursor);

/* The rest are about the current event, and are valid until the cursor moves. */

/* Its packet_serial tells apart the packets of one stream, and those of one slot. */
static ALWAYS_INLINE struct event *event_cursor_event(const struct event_cursor *cursor)
{
	return stream_cursor_event(&cursor->current->cursor);
}

/* The buffers of all streams outgrow the processor's cache, so this fetches a later event early. */
static ALWAYS_INLINE void event_cursor_prefetch(const struct event_cursor *cursor)
{
	struct batch later = stream_cursor_batch(&cursor->current->cursor);
	if (batch_size(later) > 4) {
		__builtin_prefetch((const void *)later.first[1].address);
		__builtin_prefetch((const void *)(later.first[1].address + later.first[1].size));
		__builtin_prefetch(&later.first[4]);
	}
}

/* An index into selection->streams. */
static ALWAYS_INLINE size_t event_cursor_stream(const struct event_cursor *cursor)
{
	return cursor->current->stream;
}

/*
 * A small number that no other open stream has, for the caller's own state of each. A new slot is
 * one more than the highest so far, though perhaps its stream gives no event.
 */
static ALWAYS_INLINE size_t event_cursor_slot(const struct event_cursor *cursor)
{
	return cursor->current->slot;
}

static ALWAYS_INLINE const struct resume_point *
event_cursor_resume_point(const struct event_cursor *cursor)
{
	return stream_cursor_resume_point(&cursor->current->cursor);
}

static ALWAYS_INLINE struct merge_pos event_cursor_pos(const struct event_cursor *cursor)
{
	const struct resume_point *resume = event_cursor_resume_point(cursor);
	return (struct merge_pos){ resume->key, event_cursor_stream(cursor), resume->at };
}

#endif
