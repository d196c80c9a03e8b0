/*
 * A packet's min_key depends on the next packet with events, and its repaired end on that one's
 * min_key. So all packets are final up to the third from the end that has events: the *anchor*.
 * The rest are worked out again as a stream that starts there. If that gives the anchor the min_key
 * it had, it gives the others what the whole stream would.
 */
#include "indexer/stream_growth.h"

#include "base/id_map.h"
#include "indexer/packet_order.h"
#include "indexer/quirks.h"

#define ANCHOR_DISTANCE 3

struct growth {
	const struct stream *stream;
	const struct file_packets *packets_by_file;
	const struct stream_index *earlier;
	struct id_map positions; /* in stream->files, plus one, by data_file.earlier */
};

static void growth_deinit(struct growth *growth)
{
	id_map_deinit(&growth->positions);
}

static const struct file_packets *packets_of(const struct growth *growth, size_t position)
{
	return &growth->packets_by_file[growth->stream->files.items[position]->index];
}

/* Whether it has the files it had, of which only the last may have grown, and perhaps more. */
static bool extends_earlier(struct growth *growth)
{
	const struct stream *stream = growth->stream, *before = growth->earlier->stream;
	if (stream->trace->schema != before->trace->schema ||
	    stream->files.count < before->files.count)
		return false;
	for (uint32_t i = 0; i < before->files.count; i++) {
		uint32_t earlier = stream->files.items[i]->earlier;
		enum file_change change = packets_of(growth, i)->change;
		if (earlier != before->files.items[i]->index + 1 || change == FILE_IS_NEW ||
		    (change == FILE_HAS_GROWN && i + 1 < before->files.count))
			return false;
		id_map_set(&growth->positions,
			   id_map_entry(&growth->positions, (struct id_key){ 0, earlier }), i + 1);
	}
	return true;
}

static void move_source(void *arg, struct packet_source *source)
{
	const struct growth *growth = arg;
	struct id_key key = { 0, data_file_of(source->file)->index + 1 };
	size_t position = id_map_get(&growth->positions, key) - 1;
	source->file = &growth->stream->files.items[position]->file;
	if (source->stretches)
		source->stretches = &packets_of(growth, position)->stretches;
}

static void keep_packets(struct stream_index *stream_index, struct growth *growth, uint32_t count)
{
	const struct stream_index *earlier = growth->earlier;
	const struct stream *stream = growth->stream;
	*stream_index = (struct stream_index){
		stream,
		{ stream->trace->schema, stream->trace->first_class, .packet_count = count },
		encoded_packets_copy(earlier->packets, count, move_source, growth),
		.first_time = earlier->first_time,
		.latest_key = earlier->latest_key,
		.is_orderly = earlier->is_orderly,
		.kept_count = count,
	};
	stream_index->list.encoded = stream_index->packets;
}

static bool find_anchor(const struct packet_list *list, uint32_t *ret)
{
	unsigned int found = 0;
	for (*ret = list->packet_count; *ret && found < ANCHOR_DISTANCE;)
		found += packet_list_get(list, --*ret).has_events;
	return found == ANCHOR_DISTANCE;
}

/* The packets of all files from the one at @first on. NULL if there are too many in all. */
static struct encoded_packets *unpack_from(const struct growth *growth, uint32_t first)
{
	struct encoded_packets *tail = encoded_packets_create();
	uint64_t before = 0;
	for (size_t i = 0; i < growth->stream->files.count; i++) {
		const struct file_packets *own = packets_of(growth, i);
		if (before + own->packet_count >= UINT32_MAX) {
			encoded_packets_destroy(tail);
			return NULL;
		}
		if (before + own->packet_count > first)
			file_packets_unpack(own, growth->stream->files.items[i],
					    first - MIN(before, first), tail);
		before += own->packet_count;
	}
	return tail;
}

/* Leaves @stream_index alone if it cannot. */
static struct error *append(struct stream_index *stream_index, struct growth *growth,
			    uint32_t anchor, struct encoded_packets **tail)
{
	if (!packets_are_orderly(*tail))
		return NULL;
	packets_set_min_keys(tail);
	TRY(quirks_repair_ranges(growth->stream->trace->schema, tail));
	struct packet_reader reader = { *tail };
	if (packet_reader_get(&reader, 0)->min_key !=
	    packet_list_get(&growth->earlier->list, anchor).min_key)
		return NULL;
	keep_packets(stream_index, growth, anchor + 1);
	for (uint32_t i = 1; i < encoded_packets_count(*tail); i++)
		encoded_packets_add(stream_index->packets, packet_reader_get(&reader, i));
	struct packet_list *list = &stream_index->list;
	list->packet_count = encoded_packets_count(stream_index->packets);
	return packet_end_at_last_event(list, list->packet_count - 1, &stream_index->latest_key);
}

static struct error *go_on(struct stream_index *stream_index, struct growth *growth)
{
	const struct stream_index *earlier = growth->earlier;
	size_t file_count = growth->stream->files.count;
	if (file_count == earlier->stream->files.count &&
	    packets_of(growth, file_count - 1)->change == FILE_IS_UNCHANGED) {
		keep_packets(stream_index, growth, earlier->list.packet_count);
		return NULL;
	}
	uint32_t anchor;
	if (!earlier->is_orderly || !find_anchor(&earlier->list, &anchor))
		return NULL;
	struct encoded_packets *tail = unpack_from(growth, anchor);
	struct error *err = tail ? append(stream_index, growth, anchor, &tail) : NULL;
	encoded_packets_destroy(tail);
	return err;
}

struct error *stream_index_init_after(struct stream_index *stream_index,
				      const struct stream *stream,
				      const struct file_packets *packets_by_file,
				      const struct stream_index *earlier)
{
	*stream_index = (struct stream_index){ 0 };
	AUTO(growth) growth = { stream, packets_by_file, earlier };
	if (extends_earlier(&growth))
		TRY(go_on(stream_index, &growth));
	return stream_index->stream
		       ? NULL
		       : stream_index_init(stream_index, stream, packets_by_file, true);
}

void stream_index_keep_units(struct stream_index *stream_index, const struct stream_index *earlier)
{
	uint32_t kept = stream_index->kept_count;
	bool is_unchanged =
		kept == stream_index->list.packet_count && kept == earlier->list.packet_count;
	/* A unit's hash covers the packet after it. */
	vector_for_each(unit, &earlier->units) {
		if (unit->end_packet < kept || is_unchanged)
			vector_push(&stream_index->units,
				    (struct packet_unit){ stream_index, unit->first_packet,
							  unit->end_packet, unit->hash, unit->owner,
							  unit->bytes, unit->width,
							  unit->block_bytes });
	}
}
