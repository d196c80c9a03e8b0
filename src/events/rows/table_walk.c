/*
 * Produces a table's rows. Most of that work is getting past the events of other tables, so a walk
 * saves the events that are likely to be asked for next, as far as memory allows:
 *
 * - when it measures a table, those of that table, which is about to be read;
 * - when tables are being read one after another, those of the next ones;
 * - when several row groups share a chapter, those of that chapter.
 *
 * A saved event is its time, stream and class, and its values. Those of a plain body are its bytes.
 */
#include <errno.h>

#include "base/interrupt.h"
#include "rows/table_order.h"
#include "rows/table_rows_private.h"

#define ROWS_BETWEEN_INTERRUPT_CHECKS 1024

/* A walk gives up saving past this, which no usual chapter comes near. */
#define MOST_SAVED_BYTES (16 * MIB)
/* Unless row groups wait for it. A chapter may have a block from each of very many streams. */
#define MOST_SHARED_BYTES (64 * MIB)

/* A walk through a chapter. Not thread-safe. */
struct row_walk {
	VECTOR(struct datum) row;
	VECTOR(struct value) slots;
	struct buffer scratch;
	unsigned int rows;
	struct error *error;
};

static struct row_walk row_walk_begin(void)
{
	return (struct row_walk){ .row = { .items = xcalloc(FIXED_COLUMN_COUNT,
							    sizeof(struct datum)),
					   .capacity = FIXED_COLUMN_COUNT } };
}

static void row_walk_deinit(struct row_walk *walk)
{
	free(walk->row.items);
	free(walk->slots.items);
	buffer_deinit(&walk->scratch);
}

static size_t own_columns(const struct table_rows *rows)
{
	return rows->source.column_count - FIXED_COLUMN_COUNT;
}

/* Returns the row's columns after the fixed ones, for the caller to fill; NULL after an error. */
static ALWAYS_INLINE struct datum *begin_row(struct row_walk *walk, const struct table_rows *rows,
					     int64_t time, size_t stream)
{
	if (unlikely(walk->rows++ % ROWS_BETWEEN_INTERRUPT_CHECKS == 0) &&
	    (walk->error = interrupt_check()))
		return NULL;
	vector_reserve(&walk->row, rows->source.column_count);
	struct datum *row = walk->row.items;
	int64_t relative;
	if (unlikely(time == TIME_NONE)) {
		row[COLUMN_TIME] = row[COLUMN_RELATIVE] = DATUM_NONE;
	} else if (__builtin_sub_overflow(time, rows->source.trace_index->origin, &relative)) {
		walk->error = error_create(EOVERFLOW, "an event is more than 292 years from the "
						      "first, so its rel_ns fits no int64");
		return NULL;
	} else {
		row[COLUMN_TIME] = datum_signed(time);
		row[COLUMN_RELATIVE] = datum_signed(relative);
	}
	row[COLUMN_STREAM] = datum_name(stream);
	row[COLUMN_EVENT] = datum_name(0);
	return row + FIXED_COLUMN_COUNT;
}

/* Gives the cursor's event to @sink. Returns whether it wants more. */
static ALWAYS_INLINE bool give_event(struct row_walk *walk, const struct table_rows *rows,
				     const struct event_cursor *cursor, struct row_sink *sink)
{
	struct event *event = event_cursor_event(cursor);
	event_cursor_prefetch(cursor);
	struct datum *own = begin_row(walk, rows, event->time, event_cursor_stream(cursor));
	if (unlikely(!own))
		return false;
	if (sink->only_measures)
		table_reader_read_varying(rows->reader, event, &walk->scratch, own);
	else
		table_reader_read(rows->reader, event, 0, own_columns(rows), &walk->scratch, own);
	return sink->take(sink, walk->row.items);
}

/* Saving */

static void save_event(struct row_walk *walk, const struct table_rows *rows,
		       const struct event_cursor *cursor, struct buffer *out)
{
	struct event *event = event_cursor_event(cursor);
	memcpy(buffer_reserve(out, sizeof(event->time)), &event->time, sizeof(event->time));
	out->length += sizeof(event->time);
	varint_put(out, event_cursor_stream(cursor));
	varint_put(out, event->bytes ? (uint64_t)event->class + 1 : 0);
	size_t count = event->bytes ? rows->packet_columns : own_columns(rows);
	vector_reserve(&walk->row, count);
	table_reader_read(rows->reader, event, 0, count, &walk->scratch, walk->row.items);
	datums_encode(out, walk->row.items, count);
	if (event->bytes)
		buffer_append(out, event->bytes,
			      (table_reader_plain_run(rows->reader, event->class)->bits + 7) / 8);
}

static bool give_saved_event(struct row_walk *walk, const struct table_rows *rows,
			     struct varint_reader *in, struct row_sink *sink)
{
	int64_t time;
	memcpy(&time, in->at, sizeof(time));
	in->at += sizeof(time);
	struct datum *own = begin_row(walk, rows, time, varint_get(in));
	if (unlikely(!own))
		return false;
	uint32_t plain_class = (uint32_t)varint_get(in); /* plus one */
	datums_decode(in, own, plain_class ? rows->packet_columns : own_columns(rows));
	struct event event;
	if (plain_class) {
		event = (struct event){ .class = plain_class - 1,
					.bytes = in->at,
					.unloaded = table_reader_plain_run(rows->reader,
									   plain_class - 1) };
		in->at += (event.unloaded->bits + 7) / 8;
	}
	if (sink->rows_to_skip) {
		sink->rows_to_skip--;
		return true;
	}
	if (plain_class) {
		const struct catalog *catalog = rows->source.trace_index->trace_set->catalog;
		vector_reserve(&walk->slots, catalog->classes[event.class].event->slot_count);
		event.slots = walk->slots.items;
		table_reader_read(rows->reader, &event, rows->packet_columns, own_columns(rows),
				  &walk->scratch, own + rows->packet_columns);
	}
	return sink->take(sink, walk->row.items);
}

/* Returns whether it came to their end. */
static bool give_saved(struct row_walk *walk, const struct table_rows *rows,
		       const struct buffer *events, struct row_sink *sink)
{
	struct varint_reader in = varint_reader(events->data, events->length);
	while (varint_more(&in) && give_saved_event(walk, rows, &in, sink))
		;
	return !varint_more(&in);
}

static uint64_t saved_key(const struct table_rows *rows, size_t part)
{
	return rows->source.ops->part_key(&rows->source, part);
}

static bool take_saved(const struct table_rows *rows, size_t part, struct buffer *ret)
{
	struct index_context *context = rows->source.trace_index->context;
	SCOPED_LOCK(&context->mutex);
	return buffer_cache_take(&context->saved_events, saved_key(rows, part), ret);
}

/* They are needed next, so they are a batch of their own, which pushes out others. */
static void return_saved(const struct table_rows *rows, size_t part, struct buffer *events)
{
	struct index_context *context = rows->source.trace_index->context;
	uint64_t key = saved_key(rows, part);
	SCOPED_LOCK(&context->mutex);
	buffer_cache_put(&context->saved_events, key, ~key, events);
}

struct saved_table {
	const struct table_rows *rows; /* NULL unless it is saved */
	struct buffer events;
};

/* The tables whose events one walk saves. */
struct saving {
	uint64_t batch;
	struct saved_table *by_table; /* NULL if there are none */
	size_t table_count, bytes;
};

static void saving_deinit(struct saving *saving)
{
	for (size_t i = 0; saving->by_table && i < saving->table_count; i++)
		buffer_deinit(&saving->by_table[i].events);
	free(saving->by_table);
	saving->by_table = NULL;
}

static void saving_add(struct saving *saving, const struct table_rows *rows, size_t part)
{
	struct index_context *context = rows->source.trace_index->context;
	SCOPED_LOCK(&context->mutex);
	if (!buffer_cache_has_room(&context->saved_events, saving->batch) ||
	    buffer_cache_has(&context->saved_events, saved_key(rows, part)))
		return;
	if (!saving->by_table)
		saving->by_table = xcalloc(saving->table_count, sizeof(*saving->by_table));
	saving->by_table[rows->table->index].rows = rows;
}

static void saving_keep(struct saving *saving, struct index_context *context, size_t part)
{
	SCOPED_LOCK(&context->mutex);
	for (size_t i = 0; saving->by_table && i < saving->table_count; i++) {
		struct saved_table *table = &saving->by_table[i];
		if (table->rows &&
		    chapters_have_table(table->rows->chapters, part, table->rows->table))
			buffer_cache_put(&context->saved_events, saved_key(table->rows, part),
					 saving->batch, &table->events);
	}
}

static void note_reading(struct table_rows *rows)
{
	SCOPED_LOCK(&rows->mutex);
	if (rows->is_read || rows->source.trace_index->trace_set->growing)
		return;
	rows->is_read = true;
	size_t limit = rows->source.trace_index->context->saved_events.limit;
	AUTO(table_bundle) bundle = table_order_note(rows->selection, rows->table, limit);
	rows->bundle = bundle.first;
	vector_for_each(table, &bundle.later)
		vector_push(&rows->next_tables,
			    table_rows_of_chapters(rows->selection, rows->chapters, *table));
}

/* While following nothing is saved, since the next snapshot may number its classes anew. */
static struct saving plan_saving(const struct table_rows *rows, size_t part, bool measures)
{
	const struct trace_set *trace_set = rows->source.trace_index->trace_set;
	struct saving saving = { .batch = measures ? saved_key(rows, 0) : (uintptr_t)rows->bundle,
				 .table_count = trace_set->catalog->tables.count };
	if (trace_set->growing)
		return saving;
	if (measures)
		saving_add(&saving, rows, part);
	for (size_t i = 0; !measures && i < rows->next_tables.count; i++)
		saving_add(&saving, table_rows_of(rows->next_tables.items[i]), part);
	return saving;
}

/* Walking */

static void start_cursor(struct event_cursor *cursor, const struct table_rows *rows,
			 const struct saving *saving, size_t part)
{
	const struct catalog *catalog = rows->source.trace_index->trace_set->catalog;
	AUTO_POINTER(bool) wanted = xcalloc(catalog->class_count, sizeof(bool));
	AUTO_VECTOR(const struct table *) tables = { 0 };
	vector_push(&tables, rows->table);
	for (size_t i = 0; saving->by_table && i < saving->table_count; i++) {
		if (saving->by_table[i].rows)
			vector_push(&tables, catalog->tables.items[i]);
	}
	vector_for_each(table, &tables) {
		for (const struct catalog_class *class = (*table)->first; class;
		     class = class->next)
			wanted[class - catalog->classes] = true;
	}
	event_cursor_init(cursor, rows->selection, wanted);
	chapters_start_cursor(rows->chapters, part, tables.items, tables.count, cursor);
}

static struct error *finish_cursor(struct row_walk *walk, struct event_cursor *cursor)
{
	return walk->error ? walk->error : event_cursor_finish(cursor);
}

static struct error *walk_chapter(struct row_walk *walk, const struct table_rows *rows, size_t part,
				  struct row_sink *sink)
{
	const struct catalog_class *classes = rows->source.trace_index->trace_set->catalog->classes;
	AUTO(saving) saving = plan_saving(rows, part, sink->only_measures);
	AUTO(event_cursor) cursor;
	start_cursor(&cursor, rows, &saving, part);
	for (bool giving = true;
	     (giving || saving.by_table) && !walk->error && event_cursor_next(&cursor);) {
		const struct table *table = classes[event_cursor_event(&cursor)->class].table;
		if (giving && table == rows->table)
			giving = give_event(walk, rows, &cursor, sink);
		struct saved_table *saved = saving.by_table ? &saving.by_table[table->index] : NULL;
		if (!saved || !saved->rows)
			continue;
		size_t before = saved->events.length;
		save_event(walk, saved->rows, &cursor, &saved->events);
		if ((saving.bytes += saved->events.length - before) > MOST_SAVED_BYTES)
			saving_deinit(&saving);
	}
	TRY(finish_cursor(walk, &cursor));
	saving_keep(&saving, rows->source.trace_index->context, part);
	return NULL;
}

/* Sharing */

/* The saved events of a chapter, while row groups are being made of them. */
struct shared_part {
	size_t part, users;
	atomic_bool used_up; /* some group has had the last row */
	pthread_mutex_t mutex; /* held while the next three are set */
	bool is_tried, is_saved;
	struct buffer events;
};

static struct shared_part *shared_part_get(struct table_rows *rows, size_t part)
{
	SCOPED_LOCK(&rows->mutex);
	vector_for_each(shared, &rows->shared_parts) {
		if ((*shared)->part == part) {
			(*shared)->users++;
			return *shared;
		}
	}
	struct shared_part *shared = xmalloc(sizeof(*shared));
	*shared = (struct shared_part){ .part = part, .users = 1 };
	pthread_mutex_init(&shared->mutex, NULL);
	vector_push(&rows->shared_parts, shared);
	return shared;
}

/* Between two groups, the events wait in the cache. */
static void shared_part_put(struct table_rows *rows, struct shared_part *shared)
{
	SCOPED_LOCK(&rows->mutex);
	if (--shared->users)
		return;
	struct shared_part **place = rows->shared_parts.items;
	while (*place != shared)
		place++;
	*place = rows->shared_parts.items[--rows->shared_parts.count];
	if (shared->is_saved && !shared->used_up)
		return_saved(rows, shared->part, &shared->events);
	buffer_deinit(&shared->events);
	pthread_mutex_destroy(&shared->mutex);
	free(shared);
}

/* The first to come walks the chapter, and the others wait for it. */
static struct error *shared_part_fill(struct shared_part *shared, struct row_walk *walk,
				      const struct table_rows *rows)
{
	SCOPED_LONG_LOCK(&shared->mutex);
	if (shared->is_tried)
		return NULL;
	shared->is_tried = true;
	shared->is_saved = take_saved(rows, shared->part, &shared->events);
	if (shared->is_saved)
		return NULL;
	AUTO(event_cursor) cursor;
	start_cursor(&cursor, rows, &(struct saving){ 0 }, shared->part);
	while (shared->events.length <= MOST_SHARED_BYTES && event_cursor_next(&cursor))
		save_event(walk, rows, &cursor, &shared->events);
	struct error *err = event_cursor_finish(&cursor);
	shared->is_saved = !err && shared->events.length <= MOST_SHARED_BYTES;
	if (!shared->is_saved)
		buffer_deinit(&shared->events);
	return err;
}

static struct error *give_shared(struct row_walk *walk, struct table_rows *rows, size_t part,
				 struct row_sink *sink)
{
	struct shared_part *shared = shared_part_get(rows, part);
	struct error *err = shared_part_fill(shared, walk, rows);
	if (!err && !shared->is_saved)
		err = walk_chapter(walk, rows, part, sink);
	else if (!err && give_saved(walk, rows, &shared->events, sink))
		shared->used_up = true;
	shared_part_put(rows, shared);
	return err ? err : walk->error;
}

struct error *table_rows_produce(const struct row_source *source, size_t part,
				 struct row_sink *sink)
{
	struct table_rows *rows = table_rows_of(source);
	if (!sink->only_measures)
		note_reading(rows);
	if (!chapters_have_table(rows->chapters, part, rows->table))
		return NULL;
	AUTO(row_walk) walk = row_walk_begin();
	if (sink->shares_part && !source->trace_index->trace_set->growing)
		return give_shared(&walk, rows, part, sink);
	AUTO_BUFFER saved = { 0 };
	if (!take_saved(rows, part, &saved))
		return walk_chapter(&walk, rows, part, sink);
	give_saved(&walk, rows, &saved, sink);
	return walk.error;
}

struct error *table_rows_produce_many(struct selection *selection, size_t part,
				      struct row_source *const *sources,
				      sink_for_table_fn *sink_for, void *arg)
{
	const struct catalog_class *classes = selection->trace_index->trace_set->catalog->classes;
	AUTO(row_walk) walk = row_walk_begin();
	AUTO(event_cursor) cursor;
	event_cursor_init(&cursor, selection, NULL);
	chapters_start_cursor(selection->chapters, part, NULL, 0, &cursor);
	while (event_cursor_next(&cursor)) {
		const struct table *table = classes[event_cursor_event(&cursor)->class].table;
		const struct row_source *source = sources[table->index];
		if (source &&
		    !give_event(&walk, table_rows_of(source), &cursor, sink_for(arg, table)))
			break;
	}
	return finish_cursor(&walk, &cursor);
}
