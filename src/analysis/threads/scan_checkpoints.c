#include "threads/scan_checkpoints.h"

#include "base/delta.h"
#include "indexer/checkpoints.h"
#include "threads/schedule_hashes.h"

/* The state as a chapter begins follows from the events, and the losses, before it. */
static void find_hashes(struct scan *scan)
{
	const struct schedule *schedule = scan->schedule;
	uint64_t hash = schedule_declarations_hash(schedule), losses_hash = 0;
	for (size_t i = 0; i < schedule->selection->stream_count; i++)
		hash = hash_u64(hash, (uint64_t)scan->extents[i].cpu);
	size_t count = schedule->chapters->list.count;
	AUTO_POINTER(uint64_t) losses = xcalloc(count, sizeof(*losses));
	vector_for_each(gap, &schedule->gaps.list)
		losses[schedule_chapter_at(schedule, gap->from)] +=
			hash_u64(gap_hash(gap), (uint64_t)gap->until);
	for (size_t i = 0; i < count; i++) {
		vector_push(&scan->checkpoint_hashes, hash_u64(hash, losses_hash));
		hash = hash_u64(hash, schedule->chapters->list.items[i].key);
		losses_hash += losses[i];
	}
}

void scan_save(const struct scan *scan, size_t chapter)
{
	const struct schedule *schedule = scan->schedule;
	size_t distance = schedule->chapters->list.count - chapter;
	/* A slow stream may yet change the chapter before the last. */
	if (!scan->checkpoint_hashes.count || chapter == scan->first_chapter || distance > 2)
		return;
	AUTO_BUFFER out = { 0 };
	schedule_encode(schedule, scan->cpus.first_own_gap, &out);
	thread_scan_encode(&scan->threads, &out);
	delta_put_vector(&out, &scan->cpus.cpus);
	repeats_encode(&scan->repeats, &out);
	for (size_t i = 0; i < scan->meanings->trace_count; i++)
		varint_put(&out, scan->has_all_cpus[i]);
	checkpoint_put(schedule_index(schedule)->context, scan->checkpoint_hashes.items[chapter],
		       &out);
}

static void decode(struct scan *scan, struct varint_reader in)
{
	schedule_decode(scan->schedule, &in);
	thread_scan_decode(&scan->threads, &in);
	delta_get_vector(&in, &scan->cpus.cpus);
	repeats_decode(&scan->repeats, &in);
	for (size_t i = 0; i < scan->meanings->trace_count; i++)
		scan->has_all_cpus[i] = varint_get(&in);
}

size_t scan_restore(struct scan *scan)
{
	const struct trace_index *trace_index = schedule_index(scan->schedule);
	if (!trace_index->trace_set->growing || !scan->schedule->chapters->list.count)
		return 0;
	find_hashes(scan);
	AUTO_BUFFER bytes = { 0 };
	for (size_t chapter = scan->checkpoint_hashes.count; chapter-- > 1;) {
		if (checkpoint_get(trace_index->context, scan->checkpoint_hashes.items[chapter],
				   &bytes)) {
			decode(scan, varint_reader(bytes.data, bytes.length));
			return chapter;
		}
	}
	return 0;
}
