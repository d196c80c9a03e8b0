#include "view/measured_block.h"

#include "base/cpu.h"

/* Skipping half as many events takes less than the system calls that fetch them. */
#define LINES_PER_MARK 64

/*
 * The marks are followed by a step for each line: two varints, for how much its key is later than
 * that of the line or mark before it, and for its length. The last mark has no lines. It is where
 * measuring goes on, unless all the block's bytes are before it.
 */
struct line_table {
	size_t mark_count;
	struct mark marks[];
};

static const struct line_table *table_of(const struct measured_block *measured)
{
	return (const void *)measured->table.data;
}

static const struct mark *last_mark(const struct line_table *table)
{
	return &table->marks[table->mark_count - 1];
}

static const char *steps_of(const struct line_table *table)
{
	return (const char *)(table->marks + table->mark_count);
}

static void set_table(struct measured_block *measured, const struct mark *marks, size_t mark_count,
		      const struct buffer *steps)
{
	buffer_deinit(&measured->table);
	/* Exactly, since the cache counts only the length. */
	buffer_reserve(&measured->table,
		       sizeof(struct line_table) + mark_count * sizeof(*marks) + steps->length);
	buffer_append(&measured->table, &(struct line_table){ mark_count },
		      sizeof(struct line_table));
	buffer_append(&measured->table, marks, mark_count * sizeof(*marks));
	buffer_append(&measured->table, steps->data, steps->length);
}

static uint64_t table_hash(const struct view_block *block)
{
	const uint64_t parts[] = { block->stream, block->start.at.packet, block->start.at.bit };
	return hash_bytes(0, parts, sizeof(parts));
}

void measured_block_init(struct measured_block *measured, const struct view *view,
			 const struct view_block *block)
{
	*measured = (struct measured_block){ .block = block };
	if (!view_take_note(view, table_hash(block), &measured->table))
		set_table(measured, &(struct mark){ block->start }, 1, &(struct buffer){ 0 });
}

void measured_block_deinit(struct measured_block *measured, const struct view *view)
{
	free(measured->groups.items);
	if (table_of(measured)->mark_count > 1)
		view_put_note(view, table_hash(measured->block), &measured->table);
	buffer_deinit(&measured->table);
}

/* The last one that no line of @key or later comes before. */
static const struct mark *find_mark(const struct line_table *table, int64_t key)
{
	size_t after = PARTITION_POINT(i, 1, table->mark_count, table->marks[i].resume.key < key);
	return &table->marks[after - 1];
}

double measured_block_guess(const struct measured_block *measured, int64_t key, double *gap)
{
	const struct view_block *block = measured->block;
	*gap = 0;
	if (key <= block->start.key || key > block->last_key)
		return key > block->last_key ? (double)block->size : 0;
	const struct mark *mark = find_mark(table_of(measured), key);
	bool is_last = mark == last_mark(table_of(measured));
	*gap = (double)((is_last ? block->size : mark[1].before) - mark->before);
	int64_t next_key = is_last ? block->last_key : mark[1].resume.key;
	return (double)mark->before + *gap * fraction_before_key(mark->resume.key, next_key, key);
}

void line_measurer_init(struct line_measurer *measurer, const struct view *view)
{
	const struct trace_index *trace_index = view->selection->trace_index;
	*measurer = (struct line_measurer){ 0 };
	stream_cursor_init(&measurer->cursor, view->selection, view->wanted);
	printer_init(&measurer->printer, trace_index->formats, view->layout, trace_index->origin);
}

void line_measurer_deinit(struct line_measurer *measurer)
{
	stream_cursor_deinit(&measurer->cursor);
	printer_deinit(&measurer->printer);
	free(measurer->marks.items);
	buffer_deinit(&measurer->steps);
}

/* Adds the marks and steps of the cursor's lines. Returns @bytes with theirs added. */
static ALWAYS_INLINE uint64_t measure_lines_inline(struct line_measurer *measurer, uint64_t bytes)
{
	struct stream_cursor *cursor = &measurer->cursor;
	int64_t key = 0;
	for (size_t count = 0; stream_cursor_next(cursor); count++) {
		const struct resume_point *resume = stream_cursor_resume_point(cursor);
		if (unlikely(count % LINES_PER_MARK == 0)) {
			vector_push(&measurer->marks,
				    (struct mark){ *resume, bytes, measurer->steps.length });
			key = resume->key;
		}
		uint64_t length = printer_measure(&measurer->printer, stream_cursor_event(cursor));
		varint_put(&measurer->steps, (uint64_t)resume->key - (uint64_t)key);
		varint_put(&measurer->steps, length);
		key = resume->key;
		bytes += length;
	}
	return bytes;
}

FOR_EACH_CPU(uint64_t, measure_lines, (struct line_measurer * measurer, uint64_t bytes),
	     (measurer, bytes))

/* Makes the table reach past the key @until. */
static struct error *extend(struct measured_block *measured, struct line_measurer *measurer,
			    int64_t until)
{
	const struct view_block *block = measured->block;
	const struct line_table *table = table_of(measured);
	struct mark last = *last_mark(table);
	if (last.before == block->size || last.resume.key > until)
		return NULL;
	measurer->marks.count = measurer->steps.length = 0;
	for (size_t i = 0; i + 1 < table->mark_count; i++)
		vector_push(&measurer->marks, table->marks[i]);
	buffer_append(&measurer->steps, steps_of(table), last.first_step);

	struct stream_cursor *cursor = &measurer->cursor;
	cursor->selection->trace_index->context->blocks_decoded++;
	printer_set_stream(&measurer->printer, block->stream_index->stream->name);
	stream_cursor_expect_input(cursor, view_block_input(block, last.resume.key, until));
	stream_cursor_start(cursor, block->stream_index, &last.resume, block->end, INT64_MIN,
			    until);
	last.before = measure_lines(measurer, last.before);
	TRY(stream_cursor_finish(cursor));
	if (last.before == block->size)
		last.resume = (struct resume_point){ .at = block->end, .key = block->last_key };
	else if (last.before < block->size && stream_cursor_passed_last_key(cursor))
		last.resume = *stream_cursor_resume_point(cursor);
	else
		return stream_index_mismatch(block->stream_index);
	last.first_step = measurer->steps.length;
	vector_push(&measurer->marks, last);
	set_table(measured, measurer->marks.items, measurer->marks.count, &measurer->steps);
	return NULL;
}

static void list_groups(struct measured_block *measured, int64_t from, int64_t until)
{
	const struct line_table *table = table_of(measured);
	const struct mark *mark = find_mark(table, from);
	for (; mark != last_mark(table); mark++) {
		struct varint_reader in = varint_reader(steps_of(table) + mark->first_step,
							mark[1].first_step - mark->first_step);
		struct line_group line = { mark->resume.key, mark->before, mark };
		for (; varint_more(&in); line.before += varint_get(&in)) {
			uint64_t later = varint_get(&in);
			line.key = (int64_t)((uint64_t)line.key + later);
			if (line.key >= from && (later || line.before == mark->before))
				vector_push(&measured->groups, line);
			if (line.key > until)
				return;
		}
	}
	if (mark->before < measured->block->size)
		vector_push(&measured->groups,
			    (struct line_group){ mark->resume.key, mark->before, mark });
}

struct error *measured_block_measure(struct measured_block *measured,
				     struct line_measurer *measurer, int64_t from, int64_t until)
{
	measured->groups.count = 0;
	if (measured->block->last_key < from)
		return NULL;
	TRY(extend(measured, measurer, until));
	list_groups(measured, from, until);
	return NULL;
}
