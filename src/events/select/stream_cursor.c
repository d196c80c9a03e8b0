#include "select/stream_cursor.h"

void stream_cursor_init(struct stream_cursor *cursor, const struct selection *selection,
			const bool *wanted)
{
	const struct filter *filter = selection->filter;
	bool tests_events = filter && (filter_tests_times(filter) || filter_tests_values(filter));
	cursor->selection = selection;
	cursor->filter = (struct filter_state){ .filter = tests_events ? filter : NULL,
						.origin = selection->trace_index->origin,
						.resume = &cursor->walker.resume };
	cursor->problems = (struct problems){ 0 };
	walker_init(&cursor->walker);
	cursor->walker.wanted = wanted;
	cursor->walker.input.rereads = true;
}

void stream_cursor_deinit(struct stream_cursor *cursor)
{
	trace_index_note_damage(cursor->selection->trace_index, &cursor->problems);
	problems_deinit(&cursor->problems);
	walker_deinit(&cursor->walker);
	buffer_deinit(&cursor->filter.scratch);
}

void stream_cursor_start(struct stream_cursor *cursor, const struct stream_index *stream_index,
			 const struct resume_point *from, struct stream_pos end, int64_t from_key,
			 int64_t until_key)
{
	cursor->filter.stream = stream_index->stream;
	cursor->walker.problems = &cursor->problems;
	cursor->walker.from_key = MAX(from_key, cursor->selection->from);
	cursor->walker.until_key = MIN(until_key, cursor->selection->until);
	if (!selection_has_stream(cursor->selection, stream_index->stream))
		end = from->at;
	walker_start(&cursor->walker, &stream_index->list, from, end);
}
