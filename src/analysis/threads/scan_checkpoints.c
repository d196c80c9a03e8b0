#include "threads/scan_checkpoints.h"

#include "indexer/checkpoints.h"
#include "threads/schedule_code.h"
#include "threads/schedule_keys.h"

static struct index_context *context_of(const struct scan *scan)
{
	return scan->schedule->selection->trace_index->context;
}

/* The state as a chapter begins follows from the events, and the losses, before it. */
static void find_keys(struct scan *scan)
{
	const struct schedule *schedule = scan->schedule;
	uint64_t key = schedule_declarations_key(schedule), losses_key = 0;
	for (size_t i = 0; i < schedule->selection->stream_count; i++)
		key = hash_u64(key, (uint64_t)scan->extents[i].cpu);
	const struct gap *losses = scan->losses.list.items;
	size_t begun = 0, hashed = 0, count = scan->losses.list.count;
	int64_t horizon = INT64_MIN;
	vector_for_each(chapter, &schedule->chapters->list) {
		/* A later loss that overlaps one of those changes its edges. */
		for (; begun < count && losses[begun].from <= chapter->range.begin.key; begun++)
			horizon = MAX(horizon, losses[begun].until);
		for (; hashed < count && losses[hashed].from <= horizon; hashed++)
			losses_key +=
				hash_u64(gap_key(&losses[hashed]), (uint64_t)losses[hashed].until);
		vector_push(&scan->checkpoint_keys, hash_u64(key, losses_key));
		key = hash_u64(key, chapter->key);
	}
}

void scan_save(const struct scan *scan)
{
	const struct schedule *schedule = scan->schedule;
	size_t chapter = schedule->cpu_state_offsets.count - 1;
	size_t distance = schedule->chapters->list.count - chapter;
	/* At distances from the end that double, since a slow stream changes earlier chapters. */
	if (!scan->checkpoint_keys.count || chapter == scan->first_chapter ||
	    (distance & (distance - 1)))
		return;
	AUTO_BUFFER out = { 0 };
	schedule_encode(schedule, scan->first_own_gap, &out);
	thread_table_encode(&schedule->threads, &out);
	vector_for_each(cpu, &scan->cpus) {
		varint_put(&out, cpu->disagreement_count);
		varint_put(&out, cpu->last_disagreement - scan->first_own_gap);
	}
	for (size_t i = 0; i < chapter; i++)
		varint_put(&out, scan->record_counts.items[i]);
	for (size_t i = 0; i < scan->meanings->trace_count; i++)
		varint_put(&out, scan->has_all_cpus[i]);
	checkpoint_put(context_of(scan), scan->checkpoint_keys.items[chapter], &out);
}

static void decode(struct scan *scan, size_t chapter, struct varint_reader in)
{
	struct schedule *schedule = scan->schedule;
	schedule_decode(schedule, chapter + 1, &in);
	thread_table_resume(&schedule->threads, &in);
	while (scan->cpus.count < schedule->cpus.count) {
		struct cpu_scan cpu = { .disagreement_count = varint_get(&in) };
		cpu.last_disagreement = scan->first_own_gap + varint_get(&in);
		vector_push(&scan->cpus, cpu);
		vector_push(&scan->states, CPU_STATE_START);
	}
	while (scan->record_counts.count < chapter)
		vector_push(&scan->record_counts, varint_get(&in));
	for (size_t i = 0; i < scan->meanings->trace_count; i++)
		scan->has_all_cpus[i] = varint_get(&in);
	/* The chapter adds its CPU states again. */
	schedule_cpu_states(schedule, chapter, scan->states.items);
	schedule->cpu_states.length =
		schedule->cpu_state_offsets.items[--schedule->cpu_state_offsets.count];
}

size_t scan_restore(struct scan *scan)
{
	if (!scan->schedule->selection->trace_index->trace_set->growing)
		return 0;
	find_keys(scan);
	AUTO_BUFFER bytes = { 0 };
	for (size_t chapter = scan->checkpoint_keys.count; chapter-- > 1;) {
		if (checkpoint_get(context_of(scan), scan->checkpoint_keys.items[chapter],
				   &bytes)) {
			decode(scan, chapter, varint_reader(bytes.data, bytes.length));
			return chapter;
		}
	}
	return 0;
}
