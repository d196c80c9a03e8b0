#include "threads/thread_table.h"

#define NEARBY_RECORDS 3

struct tid_run {
	uint32_t first, end;
	/* Lookups mostly go forward in time, and a bisection would miss the cache at each step. */
	_Atomic uint32_t last_found;
};

void thread_table_deinit(struct thread_table *table)
{
	free(table->records.items);
	free(table->names.items);
	arena_deinit(&table->arena);
	id_map_deinit(&table->runs_by_tid);
	free(table->runs.items);
	id_map_deinit(&table->latest_records);
	map_deinit(&table->names_by_text);
	*table = (struct thread_table){ 0 };
}

static uint32_t intern(struct thread_table *table, struct text name)
{
	if (!table->names.count)
		vector_push(&table->names, text_of(NULL));
	if (!name.length)
		return 0;
	void **slot = map_slot(&table->names_by_text, name.bytes, name.length);
	if (!*slot) {
		*slot = (void *)table->names.count;
		vector_push(&table->names,
			    text_of(arena_strndup(&table->arena, name.bytes, name.length)));
	}
	return (uint32_t)(uintptr_t)*slot;
}

static bool has_other_name(const struct thread_table *table, const struct thread_record *record,
			   struct text name)
{
	struct text known = thread_name_text(table, record);
	return name.length &&
	       (known.length != name.length || memcmp(known.bytes, name.bytes, name.length) != 0);
}

/* Of two records of a tid with one key, no lookup could find the first. */
static void add_record(struct thread_table *table, struct id_entry *entry,
		       struct thread_record record)
{
	if (entry->value && table->records.items[entry->value - 1].since == record.since) {
		struct thread_record *latest = &table->records.items[entry->value - 1];
		record.is_renamed &= latest->is_renamed;
		*latest = record;
		return;
	}
	vector_push(&table->records, record);
	id_map_set(&table->latest_records, entry, (uint32_t)table->records.count);
}

void thread_table_add(struct thread_table *table, int64_t key, const struct thread_fact *fact)
{
	struct id_entry *entry = id_map_entry(&table->latest_records,
					      (struct id_key){ fact->trace, (uint64_t)fact->tid });
	struct thread_record *latest =
		entry->value ? &table->records.items[entry->value - 1] : NULL;
	/* A thread never changes its process, so another pid shows a fork that was not traced. */
	if (!entry->value || fact->is_forked ||
	    (fact->pid != latest->pid && fact->pid != ID_NONE && latest->pid != ID_NONE)) {
		add_record(table, entry,
			   (struct thread_record){ fact->tid, entry->value ? key : INT64_MIN,
						   fact->pid, intern(table, fact->name),
						   fact->trace });
		return;
	}
	if (latest->pid == ID_NONE)
		latest->pid = fact->pid;
	if ((fact->is_name_a_guess && latest->name) || !has_other_name(table, latest, fact->name))
		return;
	uint32_t name = intern(table, fact->name);
	if (latest->name)
		add_record(table, entry,
			   (struct thread_record){ fact->tid, key, latest->pid, name, fact->trace,
						   .is_renamed = true });
	else
		latest->name = name;
}

static const struct thread_record *latest_record(const struct thread_table *table, uint32_t trace,
						 int64_t tid)
{
	uint32_t found =
		id_map_get(&table->latest_records, (struct id_key){ trace, (uint64_t)tid });
	return found ? &table->records.items[found - 1] : NULL;
}

void thread_table_reuse(struct thread_table *table, const struct meanings *meanings, uint32_t host,
			int64_t tid, int64_t key)
{
	const struct thread_record *old = latest_record(table, host, tid);
	if (!old)
		return;
	int64_t pid = old->pid;
	for (const struct trace_meaning *guest = meanings->traces[host].next_guest; guest;
	     guest = guest->next_guest) {
		uint32_t trace = (uint32_t)(guest - meanings->traces);
		old = latest_record(table, trace, tid);
		/* In a container the same number is another thread, which its pid then shows. */
		if (old && (old->pid == pid || old->pid == ID_NONE || pid == ID_NONE))
			thread_table_add(
				table, key,
				&(struct thread_fact){ trace, tid, ID_NONE, .is_forked = true });
	}
}

static struct id_key tid_of(const struct thread_record *record)
{
	return (struct id_key){ record->trace, (uint64_t)record->tid };
}

static int compare_tids(const void *left, const void *right)
{
	const struct id_key *a = left, *b = right;
	return a->scope != b->scope ? COMPARE(a->scope, b->scope)
				    : COMPARE((int64_t)a->id, (int64_t)b->id);
}

/* Each tid's records are in order already, so only the tids need sorting. */
static void sort_records(struct thread_table *table)
{
	struct id_map *places = &table->latest_records;
	AUTO_VECTOR(struct id_key) tids = { 0 };
	vector_for_each(record, &table->records) {
		struct id_entry *count = id_map_probe(places, tid_of(record));
		if (record->since == INT64_MIN)
			vector_push(&tids, count->key);
		count->value = record->since == INT64_MIN ? 1 : count->value + 1;
	}
	vector_sort(&tids, compare_tids);
	uint32_t next = 1;
	vector_for_each(tid, &tids) {
		struct id_entry *place = id_map_probe(places, *tid);
		uint32_t count = place->value;
		place->value = next;
		next += count;
	}
	struct thread_record *sorted = xcalloc(table->records.count, sizeof(*sorted));
	vector_for_each(record, &table->records)
		sorted[id_map_probe(places, tid_of(record))->value++ - 1] = *record;
	free(table->records.items);
	table->records.items = sorted;
	table->records.capacity = table->records.count;
}

static void find_runs(struct thread_table *table)
{
	struct id_map *runs = &table->runs_by_tid;
	vector_for_each(record, &table->records) {
		uint32_t index = (uint32_t)(record - table->records.items);
		if (record->since == INT64_MIN) {
			vector_push(&table->runs, (struct tid_run){ index, .last_found = index });
			id_map_set(runs, id_map_entry(runs, tid_of(record)),
				   (uint32_t)table->runs.count);
		}
		vector_last(&table->runs)->end = index + 1;
	}
}

/* In a container the same number is another thread, which its name then shows. */
static void learn_from_host(const struct thread_table *table, struct thread_record *record,
			    uint32_t host)
{
	int64_t key = record->since == INT64_MIN ? INT64_MAX : record->since;
	const struct thread_record *same =
		thread_table_find(table, (struct thread_id){ record->tid, host }, key);
	if (!same || (record->name && same->name && record->name != same->name))
		return;
	if (record->pid == ID_NONE)
		record->pid = same->pid;
	if (!record->name)
		record->name = same->name;
}

static void spread_pids_back(struct thread_table *table)
{
	for (size_t i = table->records.count; i-- > 1;) {
		struct thread_record *record = &table->records.items[i];
		if (record->is_renamed && record[-1].pid == ID_NONE)
			record[-1].pid = record->pid;
	}
}

void thread_table_finish(struct thread_table *table, const struct meanings *meanings)
{
	intern(table, text_of(NULL));
	sort_records(table);
	id_map_deinit(&table->latest_records);
	map_deinit(&table->names_by_text);
	find_runs(table);
	spread_pids_back(table);
	vector_for_each(record, &table->records) {
		uint32_t host = meanings->traces[record->trace].host;
		if (host != record->trace)
			learn_from_host(table, record, host);
	}
	spread_pids_back(table);
}

/* Each number is stored as its distance from the one before, so that most take a byte. */
void thread_table_encode(const struct thread_table *table, struct buffer *out)
{
	varint_put(out, table->names.count);
	for (size_t i = 1; i < table->names.count; i++)
		varint_put_string(out, table->names.items[i].bytes);
	varint_put(out, table->records.count);
	struct thread_record before = { 0 };
	vector_for_each(record, &table->records) {
		varint_put(out, (uint64_t)record->trace << 1 | record->is_renamed);
		varint_put_change(out, before.tid, record->tid);
		varint_put_change(out, before.since, record->since);
		varint_put_change(out, before.pid, record->pid);
		varint_put(out, record->name);
		before = *record;
	}
}

static void decode_records(struct thread_table *table, struct varint_reader *in)
{
	vector_push(&table->names, text_of(NULL));
	for (uint64_t count = varint_get(in); table->names.count < count;) {
		AUTO_FREE char *name = varint_get_string(in);
		vector_push(&table->names, text_of(arena_strdup(&table->arena, name)));
	}
	uint64_t count = varint_get(in);
	vector_reserve(&table->records, count);
	for (struct thread_record record = { 0 }; table->records.count < count;) {
		uint64_t trace = varint_get(in);
		record.trace = (uint32_t)(trace >> 1);
		record.is_renamed = trace & 1;
		record.tid = varint_get_change(in, record.tid);
		record.since = varint_get_change(in, record.since);
		record.pid = varint_get_change(in, record.pid);
		record.name = (uint32_t)varint_get(in);
		vector_push(&table->records, record);
	}
}

void thread_table_decode(struct thread_table *table, struct varint_reader *in)
{
	decode_records(table, in);
	find_runs(table);
}

void thread_table_resume(struct thread_table *table, struct varint_reader *in)
{
	decode_records(table, in);
	for (size_t i = 1; i < table->names.count; i++)
		map_put(&table->names_by_text, table->names.items[i].bytes, (void *)i);
	struct id_map *latest = &table->latest_records;
	for (uint32_t i = 0; i < table->records.count; i++)
		id_map_set(latest, id_map_entry(latest, tid_of(&table->records.items[i])), i + 1);
}

const struct thread_record *thread_table_find(const struct thread_table *table,
					      struct thread_id thread, int64_t key)
{
	uint32_t found = id_map_get(&table->runs_by_tid,
				    (struct id_key){ thread.trace, (uint64_t)thread.tid });
	if (!found)
		return NULL;
	struct tid_run *run = &table->runs.items[found - 1];
	const struct thread_record *records = table->records.items;
	size_t low = atomic_load_explicit(&run->last_found, memory_order_relaxed), high = run->end;
	if (records[low].since > key) {
		high = low;
		low = run->first;
	} else if (low + NEARBY_RECORDS < high && records[low + NEARBY_RECORDS].since > key) {
		high = low + NEARBY_RECORDS;
	}
	size_t index = PARTITION_POINT(i, low + 1, high, records[i].since <= key) - 1;
	atomic_store_explicit(&run->last_found, (uint32_t)index, memory_order_relaxed);
	return &records[index];
}

const struct thread_record *thread_table_follow(const struct thread_table *table,
						struct thread_id thread, int64_t since, int64_t key)
{
	const struct thread_record *record = thread_table_find(table, thread, since);
	while (record && record != vector_last(&table->records) && record[1].is_renamed &&
	       record[1].since <= key)
		record++;
	return record;
}

const struct thread_record *thread_table_last(const struct thread_table *table,
					      const struct thread_record *record)
{
	while (record != vector_last(&table->records) && record[1].is_renamed)
		record++;
	return record;
}

const struct thread_record *thread_table_main(const struct thread_table *table,
					      const struct meanings *meanings,
					      const struct thread_record *record)
{
	if (record->pid == record->tid)
		return record;
	const uint32_t traces[] = { record->trace, meanings->traces[record->trace].host };
	for (size_t i = 0; record->pid != ID_NONE && i < ARRAY_SIZE(traces); i++) {
		const struct thread_record *leader = thread_table_find(
			table, (struct thread_id){ record->pid, traces[i] }, record->since);
		if (leader && (leader->pid == record->pid || leader->pid == ID_NONE))
			return leader;
	}
	return NULL;
}

const char *thread_table_process_name(const struct thread_table *table,
				      const struct meanings *meanings,
				      const struct thread_record *record)
{
	const struct trace_meaning *trace = &meanings->traces[record->trace];
	const struct thread_record *leader = thread_table_main(table, meanings, record);
	const char *name = leader ? thread_name(table, thread_table_last(table, leader)) : NULL;
	if (name || !trace->is_user_space)
		return name;
	/* A thread has its process's name unless it chose another. */
	return trace->process_name ? trace->process_name
				   : thread_name(table, thread_table_last(table, record));
}
