/* Gives the events that a selection has in one stream, in order. Not thread-safe. */
#ifndef CTFFS_SELECT_STREAM_CURSOR_H
#define CTFFS_SELECT_STREAM_CURSOR_H

#include "select/selection.h"

/* Its members are here only so that the functions below can be inlined. */
struct stream_cursor {
	const struct selection *selection;
	struct walker walker;
	struct filter_state filter;
	struct problems problems; /* the trace index hears of them when the cursor ends */
};

/* @wanted is from selection_wanted(), or has fewer classes. It must outlive the cursor. */
void stream_cursor_init(struct stream_cursor *cursor, const struct selection *selection,
			const bool *wanted);
void stream_cursor_deinit(struct stream_cursor *cursor);

/*
 * Will give the events from @from to before @end whose keys are from @from_key to @until_key. A
 * cursor may be started again, on any stream of its selection.
 */
void stream_cursor_start(struct stream_cursor *cursor, const struct stream_index *stream_index,
			 const struct resume_point *from, struct stream_pos end, int64_t from_key,
			 int64_t until_key);

/* For one of many cursors, or one that wants few events: it then reads at most @size at a time. */
static inline void stream_cursor_limit_reads(struct stream_cursor *cursor, size_t size)
{
	cursor->walker.read_size = MIN(cursor->walker.read_size, size);
}

/* Before a start: it will probably need @size bytes of input. See walker_expect_input(). */
static inline void stream_cursor_expect_input(struct stream_cursor *cursor, size_t size)
{
	walker_expect_input(&cursor->walker, size);
}

/* Moves to the next event. After false, see stream_cursor_finish(). */
static ALWAYS_INLINE bool stream_cursor_next(struct stream_cursor *cursor)
{
	return walker_next_accepted(&cursor->walker, cursor->filter.filter ? filter_accepts : NULL,
				    &cursor->filter);
}

/* The error that ended the events early, if any. */
static inline struct error *stream_cursor_finish(struct stream_cursor *cursor)
{
	return walker_finish(&cursor->walker);
}

/* After the last event: whether a later key ended it. The resume point is then at that event. */
static inline bool stream_cursor_passed_last_key(const struct stream_cursor *cursor)
{
	return cursor->walker.passed_until_key;
}

/* Adds the problems met so far to @into, so that the trace index does not hear of them. */
static inline void stream_cursor_move_problems(struct stream_cursor *cursor, struct problems *into)
{
	if (!cursor->problems.list.count)
		return;
	problems_merge(into, &cursor->problems);
	problems_deinit(&cursor->problems);
}

/* These four are about the current event, and are valid until the cursor moves. */

static ALWAYS_INLINE struct event *stream_cursor_event(struct stream_cursor *cursor)
{
	return &cursor->walker.event;
}

static ALWAYS_INLINE int64_t stream_cursor_key(const struct stream_cursor *cursor)
{
	return cursor->walker.resume.key;
}

static ALWAYS_INLINE struct stream_pos stream_cursor_pos(const struct stream_cursor *cursor)
{
	return cursor->walker.resume.at;
}

/* A cursor that starts from here gives this event first. */
static ALWAYS_INLINE const struct resume_point *
stream_cursor_resume_point(const struct stream_cursor *cursor)
{
	return &cursor->walker.resume;
}

/* Points @decoder at the bytes of the current event, which stay there until the cursor moves. */
static inline void stream_cursor_aim_decoder(const struct stream_cursor *cursor,
					     struct decoder *decoder)
{
	decoder->origin = cursor->walker.decoder.origin;
	decoder->bit = cursor->walker.resume.at.bit;
	decoder->end = cursor->walker.event_end;
}

/* It has none if each event must be tested. */
static ALWAYS_INLINE bool stream_cursor_has_batches(const struct stream_cursor *cursor)
{
	return !cursor->filter.filter;
}

/*
 * If the cursor has batches: the events after the current one that are decoded already, perhaps
 * none. They are in its packet, and their times are their keys.
 */
static ALWAYS_INLINE struct batch stream_cursor_batch(const struct stream_cursor *cursor)
{
	return walker_batch(&cursor->walker);
}

/* Where an event of the batch starts in its packet. */
static ALWAYS_INLINE uint64_t stream_cursor_bit_of(const struct stream_cursor *cursor,
						   const struct event_ref *ref)
{
	return decoder_bit_of(&cursor->walker.decoder, ref->address);
}

/* As if stream_cursor_next() had given the events of the batch before @end. */
static ALWAYS_INLINE void stream_cursor_pass(struct stream_cursor *cursor,
					     const struct event_ref *end)
{
	walker_pass(&cursor->walker, end);
}

#endif
