#include "indexer/stream_index.h"

#include <errno.h>

#include "indexer/packet_copies.h"
#include "indexer/packet_order.h"
#include "indexer/quirks.h"

struct error *stream_index_init(struct stream_index *stream_index, const struct stream *stream,
				const struct file_packets *packets_by_file, bool growing)
{
	*stream_index =
		(struct stream_index){ stream,
				       { stream->trace->schema, stream->trace->first_class },
				       .first_time = TIME_NONE,
				       .latest_key = TIME_NONE };
	struct encoded_packets **packets = &stream_index->packets;
	*packets = encoded_packets_create();
	AUTO_VECTOR(uint32_t) counts = { 0 };
	vector_for_each(data_file, &stream->files) {
		const struct file_packets *own = &packets_by_file[(*data_file)->index];
		if (encoded_packets_count(*packets) + own->packet_count >= UINT32_MAX)
			return error_create(EFBIG, "stream %s has more than 2^32 packets",
					    stream->name);
		file_packets_unpack(own, *data_file, 0, *packets);
		vector_push(&counts, (uint32_t)own->packet_count);
	}
	struct packet_list *list = &stream_index->list;
	stream_index->is_orderly = packets_are_orderly(*packets);
	if (!stream_index->is_orderly)
		packets_join_files(packets, counts.items, counts.count);
	if (!stream_index->is_orderly && stream->files.count > 1)
		TRY(packets_drop_copies(list->schema, packets));
	stream_index->first_time = packets_set_min_keys(packets);
	TRY(quirks_repair_ranges(list->schema, packets));
	list->encoded = *packets;
	list->packet_count = encoded_packets_count(*packets);
	if (!growing || !list->packet_count)
		return NULL;
	return packet_end_at_last_event(list, list->packet_count - 1, &stream_index->latest_key);
}

void stream_index_deinit(struct stream_index *stream_index)
{
	vector_for_each(unit, &stream_index->units) {
		vector_for_each(part, &unit->parts)
			pthread_mutex_destroy(&part->mutex);
		free(unit->parts.items);
		pthread_mutex_destroy(&unit->mutex);
	}
	free(stream_index->units.items);
	encoded_packets_destroy(stream_index->packets);
}

void stream_index_cut_units(struct stream_index *stream_index, const struct unit_cutter *cutter,
			    uint32_t width)
{
	const struct packet_list *list = &stream_index->list;
	uint32_t next =
		stream_index->units.count ? vector_last(&stream_index->units)->end_packet : 0;
	while (next < list->packet_count) {
		struct packet_unit unit =
			packet_unit_cut(cutter, list, next, list->packet_count, width);
		unit.stream_index = stream_index;
		vector_push(&stream_index->units, unit);
		next = unit.end_packet;
	}
	/* Only now that they no longer move. */
	vector_for_each(unit, &stream_index->units)
		pthread_mutex_init(&unit->mutex, NULL);
}

static void cut_parts(struct packet_unit *unit, const struct unit_cutter *cutter)
{
	for (uint32_t next = unit->first_packet; next < unit->end_packet;) {
		struct packet_unit part = packet_unit_cut(cutter, &unit->stream_index->list, next,
							  unit->end_packet, 1);
		part.stream_index = unit->stream_index;
		part.is_part = true;
		vector_push(&unit->parts, part);
		next = part.end_packet;
	}
	vector_for_each(part, &unit->parts)
		pthread_mutex_init(&part->mutex, NULL);
}

/* How many packets have a min_key of at most @key. */
static uint32_t count_packets_up_to(const struct stream_index *stream_index, wide_int key)
{
	return (uint32_t)PARTITION_POINT(
		i, 0, stream_index->list.packet_count,
		packet_list_get(&stream_index->list, (uint32_t)i).min_key <= key);
}

void stream_index_find_packets(const struct stream_index *stream_index, int64_t from, int64_t until,
			       uint32_t *first, uint32_t *end)
{
	/* The last packet that starts before @from may reach into the range. */
	uint32_t before = count_packets_up_to(stream_index, (wide_int)from - 1);
	*first = before ? before - 1 : 0;
	*end = from <= until ? count_packets_up_to(stream_index, until) : 0;
	if (from > INT64_MIN && stream_index->first_time == TIME_NONE)
		*end = 0;
	*end = MAX(*first, *end);
}

static size_t unit_of(const struct stream_index *stream_index, uint32_t packet)
{
	return PARTITION_POINT(i, 0, stream_index->units.count,
			       stream_index->units.items[i].end_packet <= packet);
}

void stream_index_list_units(const struct stream_index *stream_index,
			     const struct unit_cutter *cutter, uint32_t first, uint32_t end,
			     struct unit_list *out)
{
	for (size_t i = unit_of(stream_index, first); first < end; i++) {
		struct packet_unit *unit = &stream_index->units.items[i];
		if (unit->width == 1 || (first == unit->first_packet && end >= unit->end_packet)) {
			vector_push(&out->list, unit);
		} else {
			if (!unit->parts.count)
				cut_parts(unit, cutter);
			vector_for_each(part, &unit->parts) {
				if (part->first_packet < end && part->end_packet > first)
					vector_push(&out->list, part);
			}
		}
		first = unit->end_packet;
	}
}

struct packet_row stream_index_packet_row(const struct stream_index *stream_index,
					  const struct packet *packet)
{
	return (struct packet_row){
		stream_index->stream->name,
		packet->file->name,
		{
			{ true, packet->offset },
			{ true, packet->size },
			{ true, MIN((packet->content_bits + 7) / 8, packet->size) },
			{ packet->begin != TIME_NONE, (uint64_t)packet->begin },
			{ packet->end != TIME_NONE, (uint64_t)packet->end },
			{ packet->sequence_bits != 0, packet->sequence },
			{ packet->discarded_bits != 0, packet->discarded },
		},
	};
}
