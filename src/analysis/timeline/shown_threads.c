#include "timeline/shown_threads.h"

#include <inttypes.h>

#include "timeline/perfetto.h"

void shown_threads_init(struct shown_threads *threads, const struct numbering *numbering,
			struct buffer *out)
{
	const struct thread_table *table = &numbering->schedule->threads;
	*threads = (struct shown_threads){
		numbering, table, out,
		xcalloc((table->threads.count + table->changes.count) / 8 + 1, 1)
	};
}

void shown_threads_deinit(struct shown_threads *threads)
{
	free(threads->described);
	id_map_deinit(&threads->described_processes);
	buffer_deinit(&threads->name);
}

struct text shown_threads_process_name(struct shown_threads *threads, uint32_t thread, int64_t key)
{
	const struct thread_table *table = threads->table;
	uint32_t process = thread_process(table, thread, key);
	struct thread_identity last = thread_last_identity(table, thread);
	struct text name = process ? process_name(table, process) : identity_name(table, &last);
	if (threads->numbering->host_count == 1)
		return name;
	const struct trace_meaning *trace =
		&threads->numbering->schedule->meanings->traces[thread_at(table, thread)->trace];
	const char *host = trace->origin.hostname;
	threads->name.length = 0;
	buffer_printf(&threads->name, "%s: ", host ? host : trace->trace->name);
	buffer_append(&threads->name, name.bytes, name.length);
	return text_in(&threads->name);
}

static void describe_process(struct shown_threads *threads, const struct shown_thread *shown,
			     int64_t key)
{
	struct id_entry *entry =
		id_map_entry(&threads->described_processes, (struct id_key){ .id = shown->pid });
	if (entry->value)
		return;
	id_map_set(&threads->described_processes, entry, true);
	struct text name = shown_threads_process_name(threads, shown->thread, key);
	struct packet_frame frame;
	char *at = descriptor_open(&frame, threads->out, numbering_time(threads->numbering, key),
				   (uint64_t)shown->pid << 2 | 2);
	char *fields = proto_open(at, TRACK_PROCESS);
	at = proto_number(fields, PROCESS_PID, shown->pid);
	packet_close(&frame, threads->out,
		     proto_close(fields, name.length ? proto_text(at, PROCESS_NAME, name) : at));
}

/* One whose id Perfetto cannot take has that in its name. */
static struct text label_of(struct shown_threads *threads, const struct shown_thread *shown,
			    int64_t tid)
{
	if (likely(shown->tid < FIRST_ALIAS))
		return shown->name;
	threads->name.length = 0;
	buffer_append(&threads->name, shown->name.bytes, shown->name.length);
	buffer_printf(&threads->name, "%s(tid %" PRId64 ")", shown->name.length ? " " : "", tid);
	return text_in(&threads->name);
}

static void describe(struct shown_threads *threads, const struct shown_thread *shown, int64_t tid,
		     int64_t key)
{
	describe_process(threads, shown, key);
	struct text name = label_of(threads, shown, tid);
	struct packet_frame frame;
	char *at = descriptor_open(&frame, threads->out, numbering_time(threads->numbering, key),
				   shown->uuid);
	char *fields = proto_open(at, TRACK_THREAD);
	at = proto_number(proto_number(fields, THREAD_PID, shown->pid), THREAD_TID, shown->tid);
	packet_close(&frame, threads->out,
		     proto_close(fields, name.length ? proto_text(at, THREAD_NAME, name) : at));
}

void shown_threads_load(struct shown_threads *threads, uint32_t thread, int64_t key,
			struct shown_thread *ret)
{
	const struct thread_table *table = threads->table;
	*ret = (struct shown_thread){ thread, thread_change_at(table, thread, key) };
	if (!thread_is_real(table, thread))
		return;
	/* A track keeps its process, whatever a loss puts in doubt. An exec gives it a second. */
	struct thread_identity identity = *thread_identity(table, thread, key);
	const struct thread_identity *first = &thread_at(table, thread)->first;
	ret->name = identity_name(table, &identity);
	identity.process = first->process;
	ret->uuid = thread << 2 | (identity.tid != first->tid) << 1 | 1;
	ret->tid = numbering_tid(threads->numbering, thread, &identity);
	ret->pid = numbering_pid(threads->numbering, thread, &identity);
	size_t index = ret->change ? table->threads.count + ret->change : thread;
	uint8_t bit = (uint8_t)(1 << index % 8);
	if (!(threads->described[index / 8] & bit))
		describe(threads, ret, identity.tid, key);
	threads->described[index / 8] |= bit;
}
