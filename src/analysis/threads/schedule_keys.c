/* Each fact of the schedule is added to the first chapter in which it can matter. */
#include "threads/schedule_keys.h"

uint64_t schedule_declarations_key(const struct schedule *schedule)
{
	const struct trace_set *trace_set = schedule->selection->trace_index->trace_set;
	uint64_t key = record_hash(RECORD_SCHEDULE, 0);
	vector_for_each(trace, &trace_set->traces)
		key = hash_u64(key, (*trace)->schema->hash);
	vector_for_each(stream, &trace_set->streams)
		key = hash_string(hash_u64(key, (*stream)->class->id), (*stream)->name);
	return key;
}

uint64_t gap_key(const struct gap *gap)
{
	const uint64_t parts[] = { (uint64_t)gap->from, (uint64_t)gap->cpu, gap->trace, gap->stream,
				   gap->is_total };
	return hash_bytes(0, parts, sizeof(parts));
}

static uint32_t chapter_of(const struct schedule *schedule, int64_t key)
{
	const struct chapter *list = schedule->chapters->list.items;
	return (uint32_t)PARTITION_POINT(i, 0, schedule->chapters->list.count - 1,
					 list[i].range.end.key < key);
}

/* Facts come in no order, so their hashes are summed. */
static void add_fact(struct schedule *schedule, int64_t key, uint64_t hash)
{
	schedule->chapter_keys[chapter_of(schedule, key)] += hash_u64(hash, (uint64_t)key);
}

static uint64_t record_key(const struct thread_table *threads, const struct thread_record *record)
{
	const uint64_t parts[] = { record->trace, (uint64_t)record->tid, (uint64_t)record->pid,
				   (uint64_t)record->since, record->is_renamed };
	const char *name = thread_name(threads, record);
	return hash_string(hash_bytes(0, parts, sizeof(parts)), name ? name : "");
}

static void add_cpu(struct schedule *schedule, const struct cpu *cpu)
{
	const struct thread_table *threads = &schedule->threads;
	uint64_t own = hash_u64(cpu->trace, (uint64_t)cpu->number);
	add_fact(schedule, INT64_MIN, hash_u64(own, (uint64_t)cpu->from));
	add_fact(schedule, cpu->until, own);
	vector_for_each(implied, &cpu->implied) {
		add_fact(schedule, implied->key, hash_u64(own, (uint64_t)implied->tid));
		/* It may run before anything names it. */
		const struct thread_record *record = thread_table_find(
			threads, (struct thread_id){ implied->tid, cpu->trace }, implied->key);
		if (!record)
			continue;
		uint32_t *first = &schedule->record_chapters[record - threads->records.items];
		*first = MIN(*first, chapter_of(schedule, implied->key));
	}
}

static void find_record_chapters(struct schedule *schedule, const struct id_map *first_chapters)
{
	uint32_t *next = schedule->record_chapters =
		xcalloc(schedule->threads.records.count, sizeof(*schedule->record_chapters));
	vector_for_each(record, &schedule->threads.records) {
		struct id_key tid = { record->trace, (uint64_t)record->tid };
		*next++ = record->since == INT64_MIN ? id_map_get(first_chapters, tid) - 1
						     : chapter_of(schedule, record->since);
	}
}

/* Of all threads if @is_chosen is NULL. */
static void add_records(const struct schedule *schedule, const bool *is_chosen, uint64_t *sums)
{
	const struct thread_table *threads = &schedule->threads;
	for (size_t i = 0; i < threads->records.count; i++) {
		if (!is_chosen || is_chosen[i])
			sums[schedule->record_chapters[i]] +=
				record_key(threads, &threads->records.items[i]);
	}
}

void schedule_find_chapter_keys(struct schedule *schedule, const struct id_map *first_chapters)
{
	size_t count = schedule->chapters->list.count;
	if (!count)
		return;
	schedule->chapter_keys = xcalloc(count, sizeof(*schedule->chapter_keys));
	find_record_chapters(schedule, first_chapters);
	vector_for_each(cpu, &schedule->cpus)
		add_cpu(schedule, cpu);
	vector_for_each(gap, &schedule->gaps.list) {
		add_fact(schedule, gap->from, gap_key(gap));
		add_fact(schedule, gap->until, ~gap_key(gap));
	}
	add_records(schedule, NULL, schedule->chapter_keys);
	uint64_t key = schedule_declarations_key(schedule);
	for (size_t i = 0; i < count; i++) {
		key = hash_u64(key, schedule->chapters->list.items[i].key);
		key = schedule->chapter_keys[i] = hash_u64(key, schedule->chapter_keys[i]);
	}
}

uint64_t *schedule_chosen_keys(const struct schedule *schedule, const bool *is_chosen)
{
	if (!schedule->chapter_keys)
		return NULL;
	size_t count = schedule->chapters->list.count;
	uint64_t *keys = xcalloc(count, sizeof(*keys));
	add_records(schedule, is_chosen, keys);
	for (size_t i = 1; i < count; i++)
		keys[i] += keys[i - 1];
	return keys;
}
