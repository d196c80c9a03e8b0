#include "engine/span_rows.h"

#include "base/interrupt.h"
#include "engine/batched_rows.h"
#include "engine/crossing.h"
#include "engine/history.h"

/* About 2 MiB of text. */
#define OPEN_ROWS_PER_PART 16384

const struct row_column common_span_columns[COMMON_SPAN_COLUMN_COUNT] = {
	{ "time_ns", ROW_INT64, .required = true, .has_bounds = true },
	{ "rel_ns", ROW_INT64, .required = true, .has_bounds = true },
	{ "duration_ns", ROW_INT64, .required = true, .has_bounds = true },
	{ "stream", ROW_TEXT, .required = true },
	{ "name", ROW_TEXT },
	{ "tid", ROW_INT64 },
	{ "pid", ROW_INT64 },
	{ "comm", ROW_TEXT },
	{ "doubtful", ROW_BOOL, .required = true },
};

void span_columns_init(struct row_columns *columns, const struct trace_set *trace_set)
{
	size_t count = trace_set->streams.count;
	*columns = (struct row_columns){ .stream_names = xcalloc(count, sizeof(char *)) };
	for (size_t i = 0; i < COMMON_SPAN_COLUMN_COUNT; i++)
		vector_push(&columns->list, common_span_columns[i]);
	for (size_t i = 0; i < count; i++)
		columns->stream_names[i] = trace_set->streams.items[i]->name;
	columns->list.items[SPAN_STREAM].names = columns->stream_names;
	columns->list.items[SPAN_STREAM].name_count = count;
}

void span_columns_add(struct row_columns *columns, const struct span_table *table)
{
	vector_for_each(own, &table->columns.list)
		vector_push(&columns->list, own->column);
}

void row_columns_deinit(struct row_columns *columns)
{
	free(columns->list.items);
	free((void *)columns->stream_names);
}

struct span_rows {
	struct row_source source;
	struct plan plan;
	struct row_scope scope;
	struct row_columns columns;
	size_t first_chapter; /* a part of the spans that end is a chapter */
	struct span_tables batch;
	struct crossing open;
};

static const struct span_rows *rows_of(const struct row_source *source)
{
	return CONTAINER_OF(source, const struct span_rows, source);
}

static void destroy(struct row_source *source)
{
	struct span_rows *rows = CONTAINER_OF(source, struct span_rows, source);
	histories_trim(rows->plan.engine->options.histories);
	crossing_deinit(&rows->open);
	span_tables_deinit(&rows->batch);
	plan_deinit(&rows->plan);
	row_scope_deinit(&rows->scope);
	row_columns_deinit(&rows->columns);
	free(rows);
}

/* As it stands at @key. */
static ALWAYS_INLINE void fill(const struct span_rows *rows, const struct span_row *row,
			       int64_t key, struct datum *ret)
{
	const struct thread_table *threads = &rows->plan.engine->schedule->threads;
	const struct span *span = row->span;
	const struct thread_identity *identity = thread_identity(threads, span->thread, key);
	ret[SPAN_TIME] = datum_signed(span_time(span));
	ret[SPAN_RELATIVE] = datum_difference(span_time(span), rows->source.trace_index->origin);
	ret[SPAN_DURATION] = datum_signed(row->duration);
	ret[SPAN_STREAM] = datum_name(span_row_stream(row));
	ret[SPAN_NAME] = datum_text(span_row_name(row));
	ret[SPAN_TID] =
		thread_is_known(threads, span->thread) ? datum_signed(identity->tid) : DATUM_NONE;
	ret[SPAN_PID] = datum_id(identity_pid(threads, identity));
	ret[SPAN_COMM] = datum_text(identity_name(threads, identity));
	ret[SPAN_DOUBTFUL] = datum_bool(row->is_doubtful);
	span_row_columns(row, ret + COMMON_SPAN_COLUMN_COUNT,
			 rows->source.column_count - COMMON_SPAN_COLUMN_COUNT);
}

static struct span_rows *create(struct engine *engine, const struct span_table *table,
				struct row_scope *scope, const struct row_source_ops *ops)
{
	struct trace_index *trace_index = schedule_index(engine->schedule);
	struct span_rows *rows = xmalloc(sizeof(*rows));
	*rows = (struct span_rows){ .scope = *scope };
	*scope = SCOPE_ALL;
	span_columns_init(&rows->columns, trace_index->trace_set);
	span_columns_add(&rows->columns, table);
	rows->source = (struct row_source){ ops, trace_index, rows->columns.list.items,
					    rows->columns.list.count };
	return rows;
}

static struct error *hand_over(struct span_rows *rows, struct error *err, struct row_source **ret)
{
	if (err)
		destroy(&rows->source);
	else
		*ret = &rows->source;
	return err;
}

/* Spans that end */

struct producer {
	struct span_sink sink;
	const struct span_rows *rows;
	struct row_sink *next;
	struct datum *values;
};

static void give_row(struct span_sink *sink, const struct span_row *row)
{
	struct producer *producer = CONTAINER_OF(sink, struct producer, sink);
	fill(producer->rows, row, row->end_key, producer->values);
	sink->is_stopped = (row->run && row->run->finder->error) ||
			   !producer->next->take(producer->next, producer->values);
}

static struct error *produce(const struct row_source *source, size_t part, struct row_sink *sink)
{
	const struct span_rows *rows = rows_of(source);
	struct engine *engine = rows->plan.engine;
	AUTO_POINTER(struct datum) values = xcalloc(source->column_count, sizeof(*values));
	struct producer producer = { { &rows->scope, .take = give_row }, rows, sink, values };
	size_t chapter = rows->first_chapter + part;
	TRY(rows->batch.list.count
		    ? batch_run(&rows->batch, engine, rows->plan.tables[0], chapter, &producer.sink)
		    : plan_run(&rows->plan, chapter, &producer.sink));
	if (part + 1 == source->part_count)
		histories_trim(engine->options.histories);
	return NULL;
}

static uint64_t part_hash(const struct row_source *source, size_t part)
{
	const struct span_rows *rows = rows_of(source);
	size_t chapter = rows->first_chapter + part;
	return hash_u64(plan_hash(&rows->plan, chapter),
			scope_hash(&rows->scope, rows->plan.engine->schedule, chapter));
}

struct error *span_rows_create(struct engine *engine, struct span_table *table,
			       struct row_scope *scope, struct row_source **ret)
{
	static const struct row_source_ops ops = { produce, part_hash, destroy };
	struct span_rows *rows = create(engine, table, scope, &ops);
	size_t end;
	chapters_find(engine->schedule->chapters, rows->scope.from, rows->scope.until,
		      &rows->first_chapter, &end);
	rows->source.part_count = end - rows->first_chapter;
	batch_find(&rows->batch, engine, table);
	return hand_over(rows, plan_init(&rows->plan, engine, &table, 1), ret);
}

/* Spans that are open */

static struct error *produce_open(const struct row_source *source, size_t part,
				  struct row_sink *sink)
{
	const struct span_rows *rows = rows_of(source);
	const struct span_table *table = rows->plan.tables[0];
	int64_t last = rows->plan.engine->schedule->selection->last_key;
	int64_t now = rows->scope.until < last ? rows->scope.until + 1 : last;
	AUTO_POINTER(struct datum) values = xcalloc(source->column_count, sizeof(*values));
	size_t end = MIN((part + 1) * OPEN_ROWS_PER_PART, rows->open.rows.count);
	for (size_t i = part * OPEN_ROWS_PER_PART; i < end; i++) {
		struct span_row row = crossing_row(&rows->open.rows.items[i]);
		row.outcome = SPAN_STILL_OPEN;
		row.duration = saturating_add(now, -MAX(span_time(row.span), -INT64_MAX));
		fill(rows, &row, MIN(rows->scope.until, last), values);
		for (size_t own = 0; own < table->columns.list.count; own++) {
			if (table->columns.list.items[own].needs_end)
				values[COMMON_SPAN_COLUMN_COUNT + own] = DATUM_NONE;
		}
		if (!sink->take(sink, values))
			break;
	}
	return interrupt_check();
}

static uint64_t open_part_hash(const struct row_source *source, size_t part)
{
	const struct span_rows *rows = rows_of(source);
	const struct schedule *schedule = rows->plan.engine->schedule;
	size_t end = schedule->chapters->list.count;
	return hash_u64(
		hash_u64(plan_hash(&rows->plan, end), scope_hash(&rows->scope, schedule, end)),
		~part);
}

/* An open span is in the stream of its first event, whichever will end it. */
static void keep_streams(struct crossing *open, const bool *streams)
{
	size_t kept = 0;
	vector_for_each(row, &open->rows) {
		if (!streams || streams[row->head.span.begin.stream])
			open->rows.items[kept++] = *row;
	}
	open->rows.count = kept;
}

struct error *open_rows_create(struct engine *engine, struct span_table *table,
			       struct row_scope *scope, struct row_source **ret)
{
	static const struct row_source_ops ops = { produce_open, open_part_hash, destroy };
	struct span_rows *rows = create(engine, table, scope, &ops);
	for (size_t i = 0; i < table->columns.list.count; i++)
		rows->columns.list.items[COMMON_SPAN_COLUMN_COUNT + i].required &=
			!table->columns.list.items[i].needs_end;
	struct error *err = plan_init(&rows->plan, engine, &table, 1);
	if (!err && rows->scope.from <= rows->scope.until)
		err = crossing_find(&rows->plan,
				    &(struct row_scope){ .threads = rows->scope.threads },
				    rows->scope.until, &rows->open);
	keep_streams(&rows->open, rows->scope.streams);
	rows->source.part_count =
		(rows->open.rows.count + OPEN_ROWS_PER_PART - 1) / OPEN_ROWS_PER_PART;
	return hand_over(rows, err, ret);
}
