/* A table's record has, for each chapter, whether its rows are there, and then those. */
#include "engine/long_spans.h"

#include "engine/history.h"
#include "engine/stored_rows.h"
#include "indexer/checkpoints.h"

/* Past this, running their chapter again costs no more than reading them would. */
#define MOST_CHAPTER_BYTES (256 * KIB)

enum { ROWS_FOLLOW, ROWS_ARE_TOO_MANY };

struct gathering {
	const struct plan *plan;
	struct buffer *records; /* by chapter and then table */
};

struct gatherer {
	struct span_sink sink;
	const struct plan *plan;
	int64_t latest_beginning;
	struct row_writer *writers; /* by table */
};

static void gather_row(struct span_sink *sink, const struct span_row *row)
{
	struct gatherer *gatherer = CONTAINER_OF(sink, struct gatherer, sink);
	struct row_writer *writer = &gatherer->writers[row->table];
	if (row->span->begin.key <= gatherer->latest_beginning &&
	    writer->out.length <= MOST_CHAPTER_BYTES)
		row_writer_put(writer, row, gatherer->plan->tables[row->table]->columns.list.count);
}

/* Of the records of @table up to @chapter. */
static uint64_t rows_hash(const struct plan *plan, size_t table, size_t chapter)
{
	return table_hash_before(plan->tables[table], plan->engine->schedule, chapter + 1);
}

/* While following, memory keeps each chapter's for the next snapshot. */
static struct error *gather_chapter(void *arg, size_t chapter)
{
	const struct gathering *gathering = arg;
	const struct plan *plan = gathering->plan;
	struct index_context *context = engine_context(plan->engine);
	const struct schedule *schedule = plan->engine->schedule;
	struct buffer *records = &gathering->records[chapter * plan->table_count];
	size_t known = 0;
	while (schedule->chapter_hashes && known < plan->table_count &&
	       checkpoint_get(context, ~rows_hash(plan, known, chapter), &records[known]))
		known++;
	if (known == plan->table_count)
		return NULL;
	AUTO_POINTER(struct row_writer) writers = xcalloc(plan->table_count, sizeof(*writers));
	struct gatherer gatherer = {
		{ &SCOPE_ALL, .takes_halves = true, .is_light = true, .take = gather_row },
		plan,
		schedule->chapters->list.items[chapter - (chapter > 0)].range.begin.key,
		writers,
	};
	struct error *err = plan_run(plan, chapter, &gatherer.sink);
	for (size_t i = 0; i < plan->table_count; i++) {
		const struct buffer *rows = &writers[i].out;
		bool are_too_many = rows->length > MOST_CHAPTER_BYTES;
		records[i].length = 0;
		varint_put(&records[i], are_too_many ? ROWS_ARE_TOO_MANY : ROWS_FOLLOW);
		varint_put_bytes(&records[i], rows->data, are_too_many ? 0 : rows->length);
		if (!err && schedule->chapter_hashes)
			checkpoint_put(context, ~rows_hash(plan, i, chapter), &records[i]);
		row_writer_deinit(&writers[i]);
	}
	return err;
}

/* Fills @ret, which is by table. */
static struct error *make_records(const struct plan *plan, struct buffer *const *ret)
{
	size_t count = engine_chapter_count(plan->engine), table_count = plan->table_count;
	AUTO_POINTER(struct buffer) records = xcalloc(count * table_count, sizeof(*records));
	struct error *err = pool_for(engine_context(plan->engine)->pool, count, gather_chapter,
				     &(struct gathering){ plan, records });
	for (size_t i = 0; i < count * table_count; i++) {
		buffer_append(ret[i % table_count], records[i].data, records[i].length);
		buffer_deinit(&records[i]);
	}
	TRY(err);
	for (size_t i = 0; i < table_count; i++)
		engine_put_record(plan->engine, RECORD_LONG_SPANS, rows_hash(plan, i, count - 1),
				  ret[i]);
	trace_index_save_soon(schedule_index(plan->engine->schedule));
	return NULL;
}

/* Those that are missing are made in one pass. */
static struct error *obtain_records(const struct plan *plan, struct buffer *ret)
{
	AUTO(span_tables) tables = { 0 };
	AUTO_VECTOR(struct buffer *) missing = { 0 };
	size_t last = engine_chapter_count(plan->engine) - 1;
	for (size_t i = 0; i < plan->table_count; i++) {
		if (engine_get_record(plan->engine, RECORD_LONG_SPANS, rows_hash(plan, i, last),
				      &ret[i]))
			continue;
		ret[i].length = 0;
		vector_push(&tables.list, plan->tables[i]);
		vector_push(&missing, &ret[i]);
	}
	if (!missing.count)
		return NULL;
	AUTO(plan) own;
	TRY(plan_init(&own, plan->engine, tables.list.items, tables.list.count));
	return make_records(&own, missing.items);
}

/* Passes on the rows of one table, as those of a larger plan. */
struct relay {
	struct span_sink sink;
	struct span_sink *next;
	size_t table;
};

static void relay_row(struct span_sink *sink, const struct span_row *row)
{
	const struct relay *relay = CONTAINER_OF(sink, struct relay, sink);
	struct span_row passed = *row;
	passed.table = relay->table;
	relay->next->take(relay->next, &passed);
}

static struct error *give_table(const struct plan *plan, size_t table, struct varint_reader in,
				size_t first, struct span_sink *sink)
{
	for (size_t chapter = 0; varint_more(&in); chapter++) {
		bool are_too_many = varint_get(&in) == ROWS_ARE_TOO_MANY;
		struct row_reader reader = { varint_get_bytes(&in) };
		if (chapter < first)
			continue;
		for (struct span_row row; !sink->is_stopped && row_reader_next(&reader, &row);) {
			row.table = table;
			if ((sink->takes_halves || row.outcome == SPAN_ENDED) &&
			    scope_has(sink->scope, row.span, span_row_stream(&row), row.end_key,
				      true))
				sink->take(sink, &row);
		}
		if (!are_too_many)
			continue;
		AUTO(plan) own;
		TRY(plan_init(&own, plan->engine, &plan->tables[table], 1));
		struct relay relay = {
			{ sink->scope, .takes_overlaps = true, .takes_halves = sink->takes_halves,
			  .is_light = true, .take = relay_row },
			sink,
			table,
		};
		TRY(plan_run(&own, chapter, &relay.sink));
	}
	return NULL;
}

struct error *long_spans_give(const struct plan *plan, size_t first, struct span_sink *sink)
{
	if (!engine_chapter_count(plan->engine))
		return NULL;
	AUTO_POINTER(struct buffer) records = xcalloc(plan->table_count, sizeof(*records));
	struct error *err = obtain_records(plan, records);
	for (size_t i = 0; i < plan->table_count; i++) {
		if (!err)
			err = give_table(plan, i, varint_reader(records[i].data, records[i].length),
					 first, sink);
		buffer_deinit(&records[i]);
	}
	return err;
}

struct error *plan_index(const struct plan *plan)
{
	size_t end = engine_chapter_count(plan->engine);
	struct span_sink nobody = { &SCOPE_ALL, .is_light = true, .is_stopped = true };
	TRY(long_spans_give(plan, end, &nobody));
	return end ? plan_run(plan, end, &nobody) : NULL;
}
