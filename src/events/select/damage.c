#include "select/damage.h"

/* Adds what overlaps @keys, of the damage in the units that have @packets. */
static struct error *add_damage(const struct selection *selection, size_t stream,
				struct packet_range packets, struct key_range keys,
				struct key_ranges *ret)
{
	AUTO(unit_list) units = { 0 };
	trace_index_list_units(selection->trace_index, selection->streams[stream].stream_index,
			       packets.first, packets.end, &units);
	TRY(trace_index_count(selection->trace_index, units.list.items, units.list.count));

	/* A unit does not know the last key of those before it. */
	int64_t last_key = INT64_MIN;
	vector_for_each(unit, &units.list) {
		const struct unit_index *unit_index = packet_unit_index(*unit);
		vector_for_each(gap, &unit_index->gaps.list) {
			struct key_range range = { MAX(gap->from, last_key), gap->until };
			if (range.from <= keys.until && range.until >= keys.from)
				key_ranges_add(ret, range);
		}
		if (unit_index->runs.list.count)
			last_key =
				block_run_outline(vector_last(&unit_index->runs.list), 0).last_key;
	}
	return NULL;
}

struct error *selection_find_damage(struct selection *selection, size_t stream,
				    struct key_ranges *ret)
{
	*ret = (struct key_ranges){ 0 };
	TRY(trace_index_find_packets(selection->trace_index));
	struct packet_range all = { 0, selection->streams[stream].stream_index->list.packet_count };
	return add_damage(selection, stream, all, (struct key_range){ INT64_MIN, INT64_MAX }, ret);
}

struct error *selection_find_damage_in_range(const struct selection *selection, size_t stream,
					     struct key_ranges *ret)
{
	*ret = (struct key_ranges){ 0 };
	TRY(trace_index_find_packets(selection->trace_index));
	if (selection->from > selection->until)
		return NULL;
	const struct stream_index *stream_index = selection->streams[stream].stream_index;
	struct packet_range packets;
	stream_index_find_packets(stream_index, selection->from, selection->until, &packets.first,
				  &packets.end);
	/* A gap that a later packet tells of begins at the last event before that. */
	struct packet_reader reader = { stream_index->list.encoded };
	for (uint32_t i = packets.end; i < stream_index->list.packet_count; i++) {
		const struct packet *next = packet_reader_get(&reader, i);
		if (next->gap_before || !next->has_events)
			packets.end = i + 1;
		if (next->has_events)
			break;
	}
	return add_damage(selection, stream, packets,
			  (struct key_range){ selection->from, selection->until }, ret);
}
