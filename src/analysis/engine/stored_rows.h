/* Rows as bytes, with their names and columns, for those who need them after their run. */
#ifndef CTFFS_ENGINE_STORED_ROWS_H
#define CTFFS_ENGINE_STORED_ROWS_H

#include "engine/run.h"

/* All of a row that has a fixed size. */
struct row_head {
	struct span span;
	struct event_place end; /* only its key, if no event ends it */
	int64_t duration_offset; /* from the difference of the keys, so that it is mostly 0 */
	uint32_t table;
	uint16_t outcome, is_doubtful;
};

/* Each is zeroed at first. */
struct row_writer {
	struct buffer out, values;
	struct row_head last;
	VECTOR(struct datum) columns;
};

struct row_reader {
	struct varint_reader in;
	struct row_head last;
};

void row_writer_deinit(struct row_writer *writer);

/* @row, which may be a stored one, has @column_count columns of its own. */
void row_writer_put(struct row_writer *writer, const struct span_row *row, size_t column_count);

/* It points into @head and @values. */
struct span_row stored_row(const struct row_head *head, struct varint_reader values);

/* False after the last. @ret points into the reader and its bytes. */
bool row_reader_next(struct row_reader *reader, struct span_row *ret);

/* Only its key is set if no event ends it. */
struct event_place span_row_end(const struct span_row *row);

/* That of its ending event, or else of its first. */
static inline uint32_t span_row_stream(const struct span_row *row)
{
	if (row->outcome == SPAN_ABANDONED || row->outcome == SPAN_STILL_OPEN)
		return row->span->begin.stream;
	return row->run ? row->end->packet->stream : row->stored_end.stream;
}

#endif
