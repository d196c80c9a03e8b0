#include "timeline/shown_threads.h"

#include <inttypes.h>

#include "timeline/perfetto.h"

void shown_threads_init(struct shown_threads *threads, const struct numbering *numbering,
			struct buffer *out)
{
	*threads = (struct shown_threads){
		numbering, out, xcalloc(numbering->schedule->threads.records.count / 8 + 1, 1)
	};
}

void shown_threads_deinit(struct shown_threads *threads)
{
	free(threads->described);
	id_map_deinit(&threads->described_processes);
	buffer_deinit(&threads->name);
}

/* Also narrows the time of @thread to the record's. */
static const struct thread_record *find_record(const struct thread_table *table, uint32_t trace,
					       int64_t key, struct shown_thread *thread)
{
	const struct thread_record *record =
		thread_table_find(table, (struct thread_id){ thread->id.tid, trace }, key);
	if (record) {
		thread->since = MAX(thread->since, record->since);
		thread->end =
			MIN(thread->end, saturating_add(thread_record_until(table, record), 1));
	}
	return record;
}

static struct shown_thread find_thread(const struct shown_threads *threads, struct thread_id id,
				       int64_t key)
{
	const struct numbering *numbering = threads->numbering;
	const struct thread_table *table = &numbering->schedule->threads;
	const struct trace_meaning *trace = &numbering->schedule->meanings->traces[id.trace];
	struct shown_thread thread = { id, INT64_MIN, INT64_MAX };
	if (!thread_is_known(id) || (!id.tid && trace->has_idle_thread))
		return thread;
	const struct thread_record *record = find_record(table, id.trace, key, &thread);
	if (record && trace->host != id.trace && numbering_is_hosts(numbering, record))
		record = find_record(table, trace->host, key, &thread);
	thread.record = record;
	thread.name = thread_name_text(table, record);
	thread.uuid = record ? numbering_thread(numbering, record) << 1 | 1 : 0;
	thread.tid = record ? numbering_tid(numbering, record)
			    : numbering_plain_id(numbering, id.trace, id.tid);
	return thread;
}

static struct text name_so_far(const struct shown_threads *threads)
{
	return (struct text){ threads->name.data, threads->name.length };
}

struct text shown_threads_process_name(struct shown_threads *threads,
				       const struct thread_record *record)
{
	const struct schedule *schedule = threads->numbering->schedule;
	const struct thread_table *table = &schedule->threads;
	const char *name = thread_table_process_name(table, schedule->meanings, record);
	if (!name && record->pid == ID_NONE)
		name = thread_name(table, thread_table_last(table, record));
	if (threads->numbering->host_count == 1)
		return text_of(name);
	const struct trace_meaning *trace = &schedule->meanings->traces[record->trace];
	const char *host = trace_hostname(trace);
	threads->name.length = 0;
	buffer_printf(&threads->name, "%s: %s", host ? host : trace->trace->name, name ? name : "");
	return name_so_far(threads);
}

/* Returns its pid. */
static uint32_t describe_process(struct shown_threads *threads, const struct thread_record *record,
				 uint64_t timestamp)
{
	uint32_t pid = numbering_pid(threads->numbering, record);
	struct id_entry *entry =
		id_map_entry(&threads->described_processes, (struct id_key){ .id = pid });
	if (entry->value)
		return pid;
	id_map_set(&threads->described_processes, entry, true);
	struct text name = shown_threads_process_name(threads, record);
	struct packet_frame frame;
	char *at = descriptor_open(&frame, threads->out, timestamp, (uint64_t)pid << 2 | 2);
	char *fields = proto_open(at, TRACK_PROCESS);
	at = proto_number(fields, PROCESS_PID, pid);
	packet_close(&frame, threads->out,
		     proto_close(fields, name.length ? proto_text(at, PROCESS_NAME, name) : at));
	return pid;
}

/* One whose id Perfetto cannot take has that in its name. */
static struct text label_of(struct shown_threads *threads, const struct shown_thread *thread)
{
	if (likely(thread->tid < FIRST_ALIAS))
		return thread->name;
	threads->name.length = 0;
	buffer_append(&threads->name, thread->name.bytes, thread->name.length);
	buffer_printf(&threads->name, "%s(tid %" PRId64 ")", thread->name.length ? " " : "",
		      thread->record->tid);
	return name_so_far(threads);
}

static void describe(struct shown_threads *threads, const struct shown_thread *thread, int64_t key)
{
	uint64_t timestamp = numbering_time(threads->numbering, key);
	uint32_t pid = describe_process(threads, thread->record, timestamp);
	struct text name = label_of(threads, thread);
	struct packet_frame frame;
	char *at = descriptor_open(&frame, threads->out, timestamp, thread->uuid);
	char *fields = proto_open(at, TRACK_THREAD);
	at = proto_number(proto_number(fields, THREAD_PID, pid), THREAD_TID, thread->tid);
	packet_close(&frame, threads->out,
		     proto_close(fields, name.length ? proto_text(at, THREAD_NAME, name) : at));
}

void shown_threads_load(struct shown_threads *threads, struct thread_id id, int64_t key,
			struct shown_thread *ret)
{
	*ret = find_thread(threads, id, key);
	if (!ret->record)
		return;
	size_t index = (size_t)(ret->record - threads->numbering->schedule->threads.records.items);
	uint8_t bit = (uint8_t)(1 << index % 8);
	if (!(threads->described[index / 8] & bit))
		describe(threads, ret, key);
	threads->described[index / 8] |= bit;
}
