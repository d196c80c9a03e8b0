#include "profile/last_events.h"

#include "base/interrupt.h"
#include "threads/thread_cursor.h"

struct pass {
	const struct schedule *schedule;
	_Atomic int64_t *keys;
};

static size_t key_count(const struct schedule *schedule)
{
	return schedule->selection->stream_count + schedule->threads.records.count;
}

static size_t index_of(const struct schedule *schedule, size_t stream, struct thread_id thread,
		       const struct thread_record *record)
{
	if (!record || !thread_is_known(thread))
		return stream;
	return schedule->selection->stream_count +
	       (size_t)(record - schedule->threads.records.items);
}

static struct error *scan_chapter(void *arg, size_t index)
{
	struct pass *pass = arg;
	const struct schedule *schedule = pass->schedule;
	TRY(interrupt_check());
	AUTO(thread_cursor) cursor;
	thread_cursor_init(&cursor, schedule, NULL);
	struct thread_cache threads = { 0 };
	/* From the end, so that most events write nothing that workers share. */
	thread_cursor_start(&cursor, schedule->chapters->list.count - 1 - index);
	while (thread_cursor_next(&cursor)) {
		const struct thread_record *record =
			thread_is_known(cursor.thread)
				? thread_cache_find(&threads, &schedule->threads, cursor.thread,
						    cursor.key)
				: NULL;
		size_t stream = event_cursor_stream(&cursor.events);
		_Atomic int64_t *last =
			&pass->keys[index_of(schedule, stream, cursor.thread, record)];
		int64_t known = *last;
		while (known < cursor.key &&
		       !atomic_compare_exchange_weak(last, &known, cursor.key))
			continue;
	}
	return thread_cursor_finish(&cursor);
}

static struct error *make_record(const struct schedule *schedule, struct buffer *ret)
{
	size_t count = key_count(schedule);
	struct pass pass = { schedule, xcalloc(count, sizeof(*pass.keys)) };
	for (size_t i = 0; i < count; i++)
		pass.keys[i] = INT64_MIN;
	struct error *err = pool_for(schedule_pool(schedule), schedule->chapters->list.count,
				     scan_chapter, &pass);
	ret->length = 0;
	for (size_t i = 0; i < count; i++)
		varint_put_change(ret, i ? pass.keys[i - 1] : 0, pass.keys[i]);
	free((void *)pass.keys);
	return err;
}

struct error *last_events_init(struct last_events *last, const struct schedule *schedule)
{
	size_t count = key_count(schedule);
	*last = (struct last_events){ schedule, xcalloc(count, sizeof(*last->keys)) };
	struct trace_index *trace_index = schedule->selection->trace_index;
	AUTO_BUFFER record = { 0 };
	if (!trace_index_get_record(trace_index, RECORD_LAST_EVENTS, schedule->key, &record)) {
		TRY(make_record(schedule, &record));
		trace_index_put_record(trace_index, RECORD_LAST_EVENTS, schedule->key, &record);
		trace_index_save_soon(trace_index);
	}
	struct varint_reader in = varint_reader(record.data, record.length);
	for (size_t i = 0; i < count; i++)
		last->keys[i] = varint_get_change(&in, i ? last->keys[i - 1] : 0);
	/* A thread has a record for each of its names. */
	int64_t *of_records = last->keys + schedule->selection->stream_count;
	for (size_t i = schedule->threads.records.count; i-- > 1;) {
		if (schedule->threads.records.items[i].is_renamed)
			of_records[i - 1] = MAX(of_records[i - 1], of_records[i]);
	}
	return NULL;
}

void last_events_deinit(struct last_events *last)
{
	free(last->keys);
}

int64_t last_events_find(const struct last_events *last, size_t stream, struct thread_id thread,
			 const struct thread_record *record)
{
	return last->keys[index_of(last->schedule, stream, thread, record)];
}
