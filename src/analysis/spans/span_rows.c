#include "spans/span_rows.h"

#include <assert.h>

#include "spans/details.h"
#include "spans/span_columns.h"
#include "threads/schedule_keys.h"

/* A part is a chapter. */
struct span_rows {
	struct row_source source;
	struct span_history *history;
	struct span_columns columns;
	size_t first_chapter;
	const struct stream *stream;
	int64_t from, until;
	bool has_choice;
	struct thread_choice choice;
	uint64_t *chosen_keys; /* see schedule_chosen_keys() */
};

/* One part in the making. */
struct producer {
	struct pairing pairing;
	struct span_details details;
	const struct span_rows *rows;
	struct row_sink *sink;
	struct datum *row;
	struct buffer scratch;
};

static const struct span_rows *rows_of(const struct row_source *source)
{
	return CONTAINER_OF(source, const struct span_rows, source);
}

static struct datum datum_id(int64_t id)
{
	return id == ID_NONE ? DATUM_NONE : datum_signed(id);
}

static struct datum datum_text(enum datum_type type, struct text text)
{
	return text.length ? datum_bytes(type, text.bytes, text.length) : DATUM_NONE;
}

static struct datum datum_argument(const struct thread_cursor *cursor, enum argument which)
{
	return datum_id(thread_cursor_argument(cursor, which));
}

static void fill_pair(struct producer *producer, const struct open_span *span)
{
	const struct span_columns *columns = &producer->rows->columns;
	const struct span_plan *plan = producer->pairing.plan;
	struct text values = span_details_values(&producer->details, span);
	struct varint_reader in = varint_reader(values.bytes, values.length);
	datums_decode(&in, producer->row + COMMON_SPAN_COLUMN_COUNT,
		      columns->first_of_end - COMMON_SPAN_COLUMN_COUNT);
	struct event *event = producer->pairing.cursor.event;
	size_t end = catalog_columns(span_plan_trace_set(plan)->catalog,
				     plan->tables->table.classes[SIDE_END])
			     ->count;
	table_reader_read(span_plan_reader(plan, event->class), event,
			  end - (columns->list.count - columns->first_of_end), end,
			  &producer->scratch, producer->row + columns->first_of_end);
}

static void fill_call(struct producer *producer, const struct open_span *span, struct datum *own)
{
	const struct symbol *symbol = span_details_symbol(&producer->details, span);
	own[0] = datum_signed(span->depth);
	own[1] = datum_signed(
		saturating_add(pairing_duration(&producer->pairing, span), -span->nested_ns));
	own[2] = symbol ? datum_unsigned((uint64_t)span->number) : DATUM_NONE;
	own[3] = symbol ? datum_text(DATUM_TEXT, symbol->binary) : DATUM_NONE;
	own[4] = symbol ? datum_text(DATUM_TEXT, symbol->source) : DATUM_NONE;
}

static void fill_own_columns(struct producer *producer, const struct open_span *span)
{
	const struct pairing *pairing = &producer->pairing;
	const struct thread_cursor *cursor = &pairing->cursor;
	struct datum *own = producer->row + COMMON_SPAN_COLUMN_COUNT;
	switch (pairing->plan->tables->table.kind) {
	case SPAN_RUNNING:
		own[0] = datum_id(cursor->cpu);
		own[1] = datum_argument(cursor, ARG_NUMBER);
		break;
	case SPAN_WAKEUPS:
		own[0] = datum_id(cursor->cpu);
		own[1] = datum_id(span->number);
		break;
	case SPAN_SYSCALLS:
		producer->scratch.length = 0;
		table_reader_put_payload(span_plan_reader(pairing->plan, cursor->event->class),
					 cursor->event, &producer->scratch);
		own[0] = datum_argument(cursor, ARG_RESULT);
		own[1] = datum_text(DATUM_JSON, span_details_values(&producer->details, span));
		own[2] = datum_bytes(DATUM_JSON, producer->scratch.data, producer->scratch.length);
		break;
	case SPAN_INTERRUPTS:
		own[0] = datum_id(cursor->cpu);
		own[1] = datum_string(cursor->meaning->action == EVENT_SOFTIRQ_EXIT ? "soft"
										    : "hard");
		own[2] = datum_id(span->number);
		break;
	case SPAN_CALLS:
		fill_call(producer, span, own);
		break;
	default:
		fill_pair(producer, span);
	}
}

static void keep_beginning(struct pairing *pairing, const struct open_span *span)
{
	span_details_keep(&CONTAINER_OF(pairing, struct producer, pairing)->details, span);
}

static bool give_row(struct pairing *pairing, const struct open_span *span, bool is_doubtful)
{
	struct producer *producer = CONTAINER_OF(pairing, struct producer, pairing);
	const struct span_rows *rows = producer->rows;
	int64_t key = pairing->cursor.key;
	size_t stream = event_cursor_stream(&pairing->cursor.events);
	if (key < rows->from || key > rows->until || (rows->stream && stream != rows->stream->rank))
		return key <= rows->until;
	const struct thread_record *thread = span_details_thread(&producer->details, span, key);
	if (rows->has_choice && !thread_choice_has(&rows->choice, span->thread, thread))
		return true;
	bool has_thread = thread_is_known(span->thread);
	struct datum *row = producer->row;
	row[SPAN_TIME] = datum_signed(span->time);
	row[SPAN_RELATIVE] = datum_difference(span->time, rows->source.trace_index->origin);
	row[SPAN_DURATION] = datum_signed(pairing_duration(pairing, span));
	row[SPAN_STREAM] = datum_name(stream);
	row[SPAN_NAME] =
		datum_text(DATUM_TEXT, span_details_name(&producer->details, 0, span, key));
	row[SPAN_TID] = has_thread ? datum_signed(span->thread.tid) : DATUM_NONE;
	row[SPAN_PID] = thread ? datum_id(thread->pid) : DATUM_NONE;
	row[SPAN_COMM] =
		datum_text(DATUM_TEXT, thread_name_text(&pairing->plan->schedule->threads, thread));
	row[SPAN_DOUBTFUL] = datum_bool(is_doubtful);
	fill_own_columns(producer, span);
	return !producer->details.error && producer->sink->take(producer->sink, row);
}

static void producer_deinit(struct producer *producer)
{
	span_details_deinit(&producer->details);
	pairing_deinit(&producer->pairing);
	free(producer->row);
	buffer_deinit(&producer->scratch);
}

static struct error *produce(const struct row_source *source, size_t part, struct row_sink *sink)
{
	static const struct span_visitor visitor = { keep_beginning, give_row };
	const struct span_rows *rows = rows_of(source);
	AUTO(producer) producer = { .rows = rows,
				    .sink = sink,
				    .row = xcalloc(source->column_count, sizeof(struct datum)) };
	pairing_init(&producer.pairing, span_history_plan(rows->history), &visitor);
	span_details_init(&producer.details, &producer.pairing, true);
	TRY(span_history_restore(rows->history, rows->first_chapter + part,
				 &producer.pairing.open));
	TRY(pairing_run(&producer.pairing, rows->first_chapter + part));
	return producer.details.error ? error_copy(producer.details.error) : NULL;
}

/* Windows that hold a whole chapter share its size. */
static uint64_t part_key(const struct row_source *source, size_t part)
{
	const struct span_rows *rows = rows_of(source);
	const struct span_plan *plan = span_history_plan(rows->history);
	size_t chapter = rows->first_chapter + part;
	const struct chapter_range *range = &plan->schedule->chapters->list.items[chapter].range;
	const uint64_t parts[] = { chapter,
				   (uint64_t)MAX(rows->from, range->begin.key),
				   (uint64_t)MIN(rows->until, range->end.key),
				   rows->stream ? rows->stream->rank : UINT64_MAX,
				   rows->choice.key,
				   rows->chosen_keys ? rows->chosen_keys[chapter] : 0 };
	return hash_bytes(span_plan_key(plan, chapter), parts, sizeof(parts));
}

static void destroy(struct row_source *source)
{
	struct span_rows *rows = CONTAINER_OF(source, struct span_rows, source);
	thread_choice_deinit(&rows->choice);
	free(rows->chosen_keys);
	span_columns_deinit(&rows->columns);
	span_history_put(rows->history);
	free(rows);
}

struct error *span_rows_create(struct span_history *history, const struct span_criteria *criteria,
			       struct row_source **ret)
{
	static const struct row_source_ops ops = { produce, part_key, destroy };
	const struct span_plan *plan = span_history_plan(history);
	struct trace_index *trace_index = plan->schedule->selection->trace_index;
	assert(plan->table_count == 1);
	struct span_rows *rows = xmalloc(sizeof(*rows));
	*rows = (struct span_rows){ .history = span_history_get(history),
				    .stream = criteria->stream,
				    .from = criteria->from,
				    .until = criteria->until,
				    .has_choice = criteria->thread_list_count > 0 };
	span_columns_init(&rows->columns, trace_index, &plan->tables->table);
	size_t end;
	chapters_find(plan->schedule->chapters, rows->from, rows->until, &rows->first_chapter,
		      &end);
	rows->source = (struct row_source){ &ops, trace_index, rows->columns.list.items,
					    rows->columns.list.count, end - rows->first_chapter };
	struct error *err = rows->has_choice ? thread_choice_init(&rows->choice, plan->schedule,
								  criteria->thread_lists,
								  criteria->thread_list_count)
					     : NULL;
	if (!err && rows->has_choice)
		rows->chosen_keys = schedule_chosen_keys(plan->schedule, rows->choice.is_chosen);
	if (err)
		destroy(&rows->source);
	else
		*ret = &rows->source;
	return err;
}
