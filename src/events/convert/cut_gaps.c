#include "convert/cut_gaps.h"

#include "select/damage.h"
#include "trace/packet_content.h"

struct placer {
	const struct selection *selection;
	const struct stream_index *stream_index;
	struct cut_layout layout;
	struct cut_gap gap; /* the last so far */
};

static void placer_deinit(struct placer *placer)
{
	cut_layout_deinit(&placer->layout);
}

/* Moves @index on to a packet that a cut can have, or to the stream's end. */
static struct error *skip_unreadable(const struct packet_list *list, uint32_t *index)
{
	for (bool readable; *index < list->packet_count; ++*index) {
		struct packet packet = packet_list_get(list, *index);
		if (packet.has_events)
			break;
		TRY(packet_is_readable(list, *index, &readable));
		if (readable)
			break;
	}
	return NULL;
}

/* The packet with the last event up to @key; else the first that is readable, if any is. */
static struct error *find_packet(const struct stream_index *stream_index, int64_t key,
				 uint32_t *ret)
{
	uint32_t first, end;
	stream_index_find_packets(stream_index, INT64_MIN, MIN(key, INT64_MAX - 1), &first, &end);
	*ret = end ? end - 1 : 0;
	return skip_unreadable(&stream_index->list, ret);
}

/* A gap at either end of its stream lasts as long as there are events in others. */
static struct error *clip_times(struct placer *placer, struct key_range keys)
{
	const struct selection *selection = placer->selection;
	if (keys.until == INT64_MAX)
		TRY(trace_index_last_key(selection->trace_index, &keys.until));
	int64_t from = MAX(keys.from, selection->trace_index->origin);
	placer->gap.from = MIN(MAX(from, selection->from), selection->until);
	placer->gap.until = MAX(MIN(keys.until, selection->until), placer->gap.from);
	return NULL;
}

/* If the gap is between two packets, their numbers tell of it. Else its packet becomes two. */
static struct error *skip_number(struct placer *placer, const struct packet *own, int64_t until)
{
	const struct packet_list *list = &placer->stream_index->list;
	struct cut_gap *gap = &placer->gap;
	uint32_t index = gap->packet + 1;
	TRY(skip_unreadable(list, &index));
	if (index < list->packet_count) {
		struct packet next = packet_list_get(list, index);
		uint64_t mask = low_mask(own->sequence_bits);
		uint64_t step = (next.sequence - own->sequence) & mask;
		if (until >= next.min_key && step && step <= mask / 2) {
			gap->next_packet = index;
			gap->sequence += step == 1;
			return NULL;
		}
	}
	gap->sequence += 2;
	return NULL;
}

static struct error *place(struct placer *placer, struct key_range keys)
{
	const struct packet_list *list = &placer->stream_index->list;
	struct cut_gap *gap = &placer->gap;
	gap->after_key = keys.from;
	gap->next_packet = gap->packet;
	TRY(clip_times(placer, keys));
	struct packet own = packet_list_get(list, gap->packet);
	if (cut_layout_sets(&placer->layout, ROLE_SEQUENCE_NUMBER))
		TRY(skip_number(placer, &own, keys.until));
	else
		gap->discarded_within = ++gap->discarded;
	/* What the tracer discarded in a packet that becomes two may have been in either. */
	uint64_t before = gap->packet ? packet_list_get(list, gap->packet - 1).discarded : 0;
	gap->discarded +=
		own.discarded != before && gap->next_packet == gap->packet && keys.until <= own.end;
	return NULL;
}

struct error *cut_gaps_find(const struct selection *selection, size_t stream, enum packet_form form,
			    struct cut_gaps *ret)
{
	*ret = (struct cut_gaps){ 0 };
	AUTO(key_ranges) damage = { 0 };
	TRY(selection_find_damage_in_range(selection, stream, &damage));
	if (!damage.list.count)
		return NULL;
	AUTO(placer) placer = { selection, selection->streams[stream].stream_index };
	const struct packet_list *list = &placer.stream_index->list;
	cut_layout_init(&placer.layout, list->schema->class, placer.stream_index->stream->class,
			form);
	ret->are_untold = !cut_layout_tells_gaps(&placer.layout);
	vector_for_each(keys, &damage.list) {
		struct cut_gap *gap = &placer.gap;
		TRY(find_packet(placer.stream_index, keys->from, &gap->packet));
		if (gap->packet == list->packet_count) {
			ret->are_untold = true;
			gap->packet = 0;
		}
		if (!ret->packets.end)
			ret->packets.first = gap->packet;
		if (!ret->are_untold) {
			TRY(place(&placer, *keys));
			vector_push(&ret->list, *gap);
		}
		ret->packets.end = MAX(gap->packet, gap->next_packet) + 1;
	}
	return NULL;
}

bool cut_gaps_can_be_told(const struct stream *stream, enum packet_form form)
{
	AUTO(cut_layout) layout;
	cut_layout_init(&layout, stream->trace->schema->class, stream->class, form);
	return cut_layout_tells_gaps(&layout);
}
