#include "select/damage.h"

struct error *selection_find_damage(struct selection *selection, size_t stream,
				    struct key_ranges *ret)
{
	*ret = (struct key_ranges){ 0 };
	TRY(trace_index_find_packets(selection->trace_index));
	AUTO(unit_list) units = { 0 };
	vector_for_each(unit, &selection->streams[stream].stream_index->units)
		vector_push(&units.list, unit);
	TRY(trace_index_count(selection->trace_index, units.list.items, units.list.count));

	/* A unit does not know the last key of those before it. */
	int64_t last_key = INT64_MIN;
	vector_for_each(unit, &units.list) {
		const struct unit_index *unit_index = packet_unit_index(*unit);
		vector_for_each(gap, &unit_index->gaps.list)
			key_ranges_add(ret,
				       (struct key_range){ MAX(gap->from, last_key), gap->until });
		if (unit_index->runs.list.count)
			last_key =
				block_run_outline(vector_last(&unit_index->runs.list), 0).last_key;
	}
	return NULL;
}
