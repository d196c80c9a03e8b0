#include "threads/schedule_load.h"

#include "base/interrupt.h"
#include "threads/schedule_scan.h"

static uint64_t schedule_hash(const struct schedule *schedule)
{
	const struct selection *selection = schedule->selection;
	const uint64_t parts[] = { selection->trace_index->fingerprint, (uint64_t)selection->until,
				   record_hash(RECORD_SCHEDULE, schedule->meanings->hash) };
	uint64_t hash = hash_bytes(0, parts, sizeof(parts));
	vector_for_each(chapter, &schedule->chapters->list)
		hash = hash_u64(hash, chapter->key);
	return hash;
}

static struct error *obtain(struct schedule *schedule)
{
	struct trace_index *trace_index = schedule->selection->trace_index;
	uint64_t hash = schedule->hash = schedule_hash(schedule);
	AUTO_BUFFER record = { 0 };
	if (trace_index_get_record(trace_index, RECORD_SCHEDULE, hash, &record)) {
		struct varint_reader in = varint_reader(record.data, record.length);
		schedule_decode(schedule, &in);
		return NULL;
	}
	TRY(schedule_scan(schedule));
	if (!trace_index_keeps_records(trace_index))
		return NULL;
	record.length = 0;
	schedule_encode(schedule, 0, &record);
	trace_index_put_record(trace_index, RECORD_SCHEDULE, hash, &record);
	trace_index_save_soon(trace_index);
	return NULL;
}

struct error *schedule_load(struct schedule *schedule)
{
	if (schedule->loaded)
		return NULL;
	SCOPED_LONG_LOCK(&schedule->mutex);
	if (schedule->loaded)
		return NULL;
	TRY(selection_chapters(schedule->selection, &schedule->chapters));
	schedule_clear(schedule);
	TRY(obtain(schedule));
	AUTO_POINTER(bool) switches = meanings_classes(schedule->meanings, SWITCHES);
	gap_map_init(&schedule->switch_gaps, &schedule->gaps,
		     schedule->selection->trace_index->trace_set, switches);
	schedule->loaded = true;
	return NULL;
}
