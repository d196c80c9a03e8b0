#include "engine/stored_rows.h"

void row_writer_deinit(struct row_writer *writer)
{
	buffer_deinit(&writer->out);
	buffer_deinit(&writer->values);
	free(writer->columns.items);
}

static int64_t key_difference(const struct row_head *head)
{
	return (int64_t)((uint64_t)head->end.key - (uint64_t)head->span.begin.key);
}

struct event_place span_row_end(const struct span_row *row)
{
	struct event_place end = { row->end_key };
	if (row->run && row->end)
		event_place_set(&end, &row->run->chapter->events, row->end);
	return row->run ? end : row->stored_end;
}

void row_writer_put(struct row_writer *writer, const struct span_row *row, size_t column_count)
{
	struct row_head head = {
		.span = *row->span,
		.end = span_row_end(row),
		.table = (uint32_t)row->table,
		.outcome = (uint16_t)row->outcome,
		.is_doubtful = row->is_doubtful,
	};
	head.span.begin.hint = head.end.hint = 0;
	head.duration_offset = (int64_t)((uint64_t)row->duration - (uint64_t)key_difference(&head));
	delta_put(&writer->out, &writer->last, &head, sizeof(head));
	writer->last = head;
	struct text name = span_row_name(row);
	writer->values.length = 0;
	text_put(&writer->values, name);
	vector_reserve(&writer->columns, column_count + 1);
	span_row_columns(row, writer->columns.items, column_count);
	datums_encode(&writer->values, writer->columns.items, column_count);
	varint_put_bytes(&writer->out, writer->values.data, writer->values.length);
}

struct span_row stored_row(const struct row_head *head, struct varint_reader values)
{
	return (struct span_row){ &head->span,
				  head->table,
				  head->outcome,
				  head->is_doubtful,
				  head->end.key,
				  (int64_t)((uint64_t)key_difference(head) +
					    (uint64_t)head->duration_offset),
				  .stored_end = head->end,
				  values };
}

bool row_reader_next(struct row_reader *reader, struct span_row *ret)
{
	if (!varint_more(&reader->in))
		return false;
	delta_get(&reader->in, &reader->last, sizeof(reader->last));
	*ret = stored_row(&reader->last, varint_get_bytes(&reader->in));
	return true;
}
