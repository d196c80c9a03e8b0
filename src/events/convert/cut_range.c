#include "convert/cut_range.h"

#include "select/losses.h"

const struct selected_stream *stream_of_file(const struct selection *selection,
					     const struct data_file *file)
{
	return &selection->streams[stream_set_index(&selection->set, file->stream)];
}

/* If there are none, both ends are at the first packet after the window. */
static struct error *find_overlapping(const struct selection *selection,
				      const struct selected_stream *stream,
				      struct packet_range *ret)
{
	const struct packet_list *list = &stream->stream_index->list;
	struct packet_reader reader = { list->encoded };
	stream_index_find_packets(stream->stream_index, selection->from, selection->until,
				  &ret->first, &ret->end);
	/* Keys go by events, but a packet may begin well before its first. */
	for (; ret->end < list->packet_count; ret->end++) {
		const struct packet *next = packet_reader_get(&reader, ret->end);
		if (!packet_has_sound_range(next) || next->begin > selection->until)
			break;
	}
	for (; ret->first < ret->end; ret->first++) {
		bool overlaps;
		TRY(selection_overlaps(selection, stream, &reader, ret->first, &overlaps));
		if (overlaps)
			break;
	}
	return NULL;
}

/* Packet @index is just inside or outside an end of @range. See losses.h for when a loss is. */
static void take_in_loss(const struct selection *selection, const struct packet_list *list,
			 uint32_t index, struct packet_range *range)
{
	if (!index || index == list->packet_count)
		return;
	struct packet before = packet_list_get(list, index - 1), own = packet_list_get(list, index);
	bool lost_events = own.discarded != before.discarded;
	bool lost_packets = own.sequence_bits &&
			    ((own.sequence - before.sequence) & low_mask(own.sequence_bits)) > 1;
	int64_t end = lost_events ? own.end : own.begin;
	if (!(lost_events | lost_packets) || before.end > selection->until ||
	    (end != TIME_NONE && end < selection->from))
		return;
	range->first = MIN(range->first, index - 1);
	range->end = MAX(range->end, index + 1);
}

/* Whether some stream of @trace begins by the window's end, and some stream lasts to its start. */
static bool trace_overlaps(const struct selection *selection, const struct trace *trace)
{
	const struct trace_index *trace_index = selection->trace_index;
	bool has_begun = false, goes_on = false;
	vector_for_each(stream, &trace_index->trace_set->streams) {
		const struct stream_index *other = &trace_index->stream_indexes[(*stream)->rank];
		if ((*stream)->trace != trace || other->first_time == TIME_NONE)
			continue;
		has_begun |= other->first_time <= selection->until;
		goes_on |= packet_list_get(&other->list, other->list.packet_count - 1).end >=
			   selection->from;
	}
	return has_begun && goes_on;
}

/*
 * For a window without packets of the stream. If its first or last packets are missing there, the
 * nearest one shows that by its number or its times. LTTng starts and ends all streams together.
 */
static void take_in_end(const struct selection *selection, const struct stream_index *stream_index,
			struct packet_range *range)
{
	const struct packet_list *list = &stream_index->list;
	if (!list->packet_count)
		return;
	uint32_t last = list->packet_count - 1;
	struct packet first = packet_list_get(list, 0), final = packet_list_get(list, last);
	bool is_lttng = trace_class_is_from_lttng(list->schema->class);
	bool starts_late = first.begin > selection->until &&
			   (first.sequence_bits ? first.sequence != 0 : is_lttng);
	bool ends_early = is_lttng && packet_has_sound_range(&final) &&
			  final.end < selection->from &&
			  !selection->trace_index->trace_set->growing;
	if ((starts_late || ends_early) && trace_overlaps(selection, stream_index->stream->trace))
		*range = starts_late ? (struct packet_range){ 0, 1 }
				     : (struct packet_range){ last, last + 1 };
}

static void take_in_gaps(struct packet_range around, struct packet_range *range)
{
	if (range->first == range->end)
		*range = around;
	range->first = MIN(range->first, around.first);
	range->end = MAX(range->end, around.end);
}

struct error *cut_range_find(const struct selection *selection, const struct data_file *file,
			     enum packet_form form, struct cut_range *ret)
{
	*ret = (struct cut_range){ 0 };
	TRY(trace_index_find_packets(selection->trace_index));
	const struct selected_stream *stream = stream_of_file(selection, file);
	/* No window has events without a clock. */
	if (selection->from > selection->until ||
	    (!stream->stream->class->clock && selection_is_window(selection)))
		return NULL;
	struct packet_range overlapping;
	TRY(find_overlapping(selection, stream, &overlapping));
	ret->packets = overlapping;
	take_in_loss(selection, &stream->stream_index->list, overlapping.first, &ret->packets);
	take_in_loss(selection, &stream->stream_index->list, overlapping.end, &ret->packets);
	TRY(cut_gaps_find(selection, (size_t)(stream - selection->streams), form, &ret->gaps));
	if (ret->gaps.packets.end)
		take_in_gaps(ret->gaps.packets, &ret->packets);
	if (ret->packets.first == ret->packets.end)
		take_in_end(selection, stream->stream_index, &ret->packets);

	struct packet_range own = selection->trace_index->ranges_by_file[file->index];
	struct packet_reader reader = { stream->stream_index->list.encoded };
	own.first = MAX(own.first, ret->packets.first);
	own.end = MIN(own.end, ret->packets.end);
	while (own.first < own.end && packet_reader_get(&reader, own.first)->file != &file->file)
		own.first++;
	if (own.first < own.end)
		ret->in_file = own;
	return NULL;
}

uint64_t cut_range_discarded_before(const struct cut_range *range, const struct packet_list *list,
				    int64_t from)
{
	struct packet_reader reader = { list->encoded };
	const struct packet first = *packet_reader_get(&reader, range->packets.first);
	/* The stream's very first counter tells of a loss by itself. */
	if (!first.discarded ||
	    (!range->packets.first && (first.end == TIME_NONE || first.end >= from)))
		return 0;
	/* Less than nothing is left of a counter that restarts. A narrow one only wraps. */
	uint64_t before = first.discarded;
	for (uint32_t i = range->packets.first + 1; i < range->packets.end; i++) {
		const struct packet *packet = packet_reader_get(&reader, i);
		if (packet->discarded < before && packet->discarded_bits >= WIDE_COUNTER_BITS)
			return 0;
		before = packet->discarded;
	}
	return first.discarded;
}
