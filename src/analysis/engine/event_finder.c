#include "engine/event_finder.h"

/* Events that are decoded again mostly lie far apart, and else one after another. */
#define FIRST_READ_SIZE KIB
#define MOST_SKIPPED_BITS (8 * 4 * KIB)

struct open_cursor {
	struct stream_cursor cursor;
	size_t stream; /* that it stands in; SIZE_MAX if nowhere */
};

void event_finder_deinit(struct event_finder *finder)
{
	for (size_t i = 0; i < ARRAY_SIZE(finder->cursors); i++) {
		if (finder->cursors[i]) {
			error_destroy(stream_cursor_finish(&finder->cursors[i]->cursor));
			stream_cursor_deinit(&finder->cursors[i]->cursor);
		}
		free(finder->cursors[i]);
	}
	for (size_t i = 0; i < FOUND_COUNT; i++)
		free(finder->found[i].slots.items);
	error_destroy(finder->error);
}

static bool is_just_before(const struct open_cursor *open, const struct event_place *place)
{
	struct stream_pos at = stream_cursor_pos(&open->cursor);
	return open->stream == place->stream && at.packet == place->packet &&
	       at.bit <= place->bit && place->bit - at.bit <= MOST_SKIPPED_BITS;
}

static NOINLINE struct event *decode_again(struct event_finder *finder,
					   const struct event_place *place)
{
	const struct stream_index *stream = finder->selection->streams[place->stream].stream_index;
	struct open_cursor **slot = &finder->cursors[place->stream % ARRAY_SIZE(finder->cursors)];
	if (finder->error)
		return NULL;
	if (!*slot) {
		*slot = xmalloc(sizeof(**slot));
		stream_cursor_init(&(*slot)->cursor, finder->selection, NULL);
		(*slot)->stream = SIZE_MAX;
	}
	struct stream_cursor *cursor = &(*slot)->cursor;
	bool has_event = is_just_before(*slot, place);
	if (!has_event) {
		const struct resume_point from = { { place->packet, place->bit },
						   place->clock_offset + (uint64_t)place->key,
						   place->key,
						   place->is_trusted };
		/* What went wrong beyond the event before is no error. */
		error_destroy(stream_cursor_finish(cursor));
		stream_cursor_expect_input(cursor, FIRST_READ_SIZE);
		stream_cursor_start(cursor, stream, &from, (struct stream_pos){ place->packet + 1 },
				    INT64_MIN, INT64_MAX);
		(*slot)->stream = place->stream;
		has_event = stream_cursor_next(cursor);
	}
	while (has_event && stream_cursor_pos(cursor).bit < place->bit)
		has_event = stream_cursor_next(cursor);
	if (has_event && stream_cursor_pos(cursor).bit == place->bit &&
	    stream_cursor_event(cursor)->class == place->class)
		return stream_cursor_event(cursor);
	finder->error = stream_cursor_finish(cursor);
	if (!finder->error)
		finder->error = stream_index_mismatch(stream);
	return NULL;
}

struct event *event_finder_find(struct event_finder *finder, const struct event_place *place,
				enum found_as as)
{
	const struct chapter_events *events = finder->events;
	const struct chapter_event *event = events && place->hint < events->list.count
						    ? &events->list.items[place->hint]
						    : NULL;
	if (likely(event && event->key == place->key && event->body &&
		   event->packet->stream == place->stream &&
		   event->packet->number == place->packet &&
		   event->packet->first_bit + event->bit == place->bit))
		return event_finder_take(finder, event, as);
	return decode_again(finder, place);
}
