/* Each fact of the schedule is added to the first chapter in which it can matter. */
#include "threads/schedule_hashes.h"

uint64_t schedule_declarations_hash(const struct schedule *schedule)
{
	const struct trace_set *trace_set = schedule_index(schedule)->trace_set;
	uint64_t hash = record_hash(RECORD_SCHEDULE, schedule->meanings->hash);
	vector_for_each(trace, &trace_set->traces)
		hash = hash_u64(hash, (*trace)->schema->hash);
	vector_for_each(stream, &trace_set->streams)
		hash = hash_string(hash_u64(hash, (*stream)->class->id), (*stream)->name);
	return hash;
}

uint64_t gap_hash(const struct gap *gap)
{
	const uint64_t parts[] = { (uint64_t)gap->from, (uint64_t)gap->cpu, gap->trace, gap->stream,
				   gap->is_total };
	return hash_bytes(0, parts, sizeof(parts));
}

size_t schedule_chapter_at(const struct schedule *schedule, int64_t key)
{
	const struct chapter *list = schedule->chapters->list.items;
	return PARTITION_POINT(i, 0, schedule->chapters->list.count - 1,
			       list[i].range.end.key < key);
}

/* Facts come in no order, so their hashes are summed. */
static void add_fact(struct schedule *schedule, int64_t key, uint64_t hash)
{
	schedule->chapter_hashes[schedule_chapter_at(schedule, key)] +=
		hash_u64(hash, (uint64_t)key);
}

/* A switch may imply a thread that only a later chapter has. */
static void add_cpu(struct schedule *schedule, const struct cpu *cpu, const uint64_t *of_rosters)
{
	uint64_t own = hash_u64(cpu->trace, (uint64_t)cpu->number);
	add_fact(schedule, INT64_MIN, hash_u64(own, (uint64_t)cpu->from));
	add_fact(schedule, cpu->until, own);
	vector_for_each(implied, &cpu->implied) {
		uint64_t hash = hash_bytes(own, implied, sizeof(*implied));
		size_t first = schedule_first_chapter(schedule, implied->thread);
		add_fact(schedule, implied->key,
			 first > schedule_chapter_at(schedule, implied->key)
				 ? hash + of_rosters[first]
				 : hash);
	}
}

/* A name's index says nothing of it, and whether it has died matters only from then on. */
static uint64_t hash_identity(const struct thread_table *table, const uint64_t *of_names,
			      const struct thread_identity *identity)
{
	const struct process *process = &table->processes.items[identity->process];
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t hash =
		of_names[identity->name ? identity->name : process->name] + process->name_is_told;
	hash = (hash + (uint64_t)identity->tid) * odd + identity_process(table, identity);
	return hash * odd + (uint64_t)identity_pid(table, identity);
}

static uint64_t hash_roster(const struct schedule *schedule, const uint64_t *of_names,
			    size_t chapter)
{
	const struct roster *roster = &schedule->rosters.items[chapter];
	const struct thread_table *table = &schedule->threads;
	size_t first = chapter ? roster->threads : 0;
	AUTO_VECTOR(uint64_t) parts = { 0 };
	for (const struct thread *thread = &table->threads.items[first];
	     thread < &table->threads.items[roster[1].threads]; thread++) {
		vector_push(&parts, hash_identity(table, of_names, &thread->first));
		vector_push(&parts, ((uint64_t)thread->vtid << 32 | thread->pid_namespace) ^
					    (uint64_t)thread->former_vtid << 16);
		vector_push(&parts, (uint64_t)thread->host_thread << 32 |
					    (thread->flags & ~(uint32_t)THREAD_HAS_DIED));
	}
	for (size_t i = roster->event_notes; i < roster[1].event_notes; i++) {
		const struct event_note *note = &schedule->event_notes.items[i];
		vector_push(&parts, (uint64_t)note->ordinal << 32 | note->kind);
	}
	return hash_bytes(0, parts.items, parts.count * sizeof(*parts.items));
}

void schedule_find_chapter_hashes(struct schedule *schedule)
{
	const struct thread_table *table = &schedule->threads;
	size_t count = schedule->chapters->list.count;
	if (!count)
		return;
	schedule->chapter_hashes = xcalloc(count, sizeof(*schedule->chapter_hashes));
	AUTO_POINTER(uint64_t) of_names = xcalloc(table->names.count, sizeof(*of_names));
	for (size_t i = 0; i < table->names.count; i++)
		of_names[i] = text_hash(table->names.items[i]);
	AUTO_POINTER(uint64_t) of_rosters = xcalloc(count, sizeof(*of_rosters));
	for (size_t i = 0; i < count; i++)
		of_rosters[i] = hash_roster(schedule, of_names, i);
	for (size_t i = 1; i < table->changes.count; i++) {
		const struct thread_change *change = &table->changes.items[i];
		add_fact(schedule, change->key,
			 hash_u64(change->thread,
				  hash_identity(table, of_names, &change->identity)));
	}
	vector_for_each(cpu, &schedule->cpus)
		add_cpu(schedule, cpu, of_rosters);
	vector_for_each(gap, &schedule->gaps.list) {
		add_fact(schedule, gap->from, gap_hash(gap));
		add_fact(schedule, gap->until, ~gap_hash(gap));
	}
	uint64_t hash = schedule_declarations_hash(schedule);
	for (size_t i = 0; i < count; i++) {
		hash = hash_u64(hash_u64(hash, schedule->chapters->list.items[i].key),
				of_rosters[i]);
		hash = schedule->chapter_hashes[i] = hash_u64(hash, schedule->chapter_hashes[i]);
	}
}
