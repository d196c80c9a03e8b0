#include "indexer/packet_order.h"

#include "base/heap.h"

/* Gives one file's packets, oldest first. */
struct file_cursor {
	struct packet_reader reader;
	uint32_t first, count; /* among the packets of all files */
	uint32_t oldest, taken; /* counted from @first */
	struct packet packet; /* the one taken last */
};

/* A range that its own first event contradicts is no reason to move a packet. */
static bool is_wholly_before(const struct packet *packet, const struct packet *first)
{
	return packet_has_sound_range(packet) && packet->begin < first->begin &&
	       packet->end <= first->begin &&
	       (!packet->has_events || packet->first_time <= packet->end);
}

/* In a ring buffer's dump, the oldest packet is not the first. */
static uint32_t find_oldest(struct file_cursor *file)
{
	const struct packet first = *packet_reader_get(&file->reader, file->first);
	if (file->count < 2 || !packet_has_sound_range(&first) ||
	    (first.has_events && first.first_time < first.begin))
		return 0;
	/* Sequence numbers that go on to the file's end show that the clock was reset instead. */
	uint32_t oldest = file->count;
	uint64_t ahead = packet_reader_get(&file->reader, file->first + oldest - 1)->sequence -
			 first.sequence;
	if (first.sequence_bits && ahead && !(ahead >> (first.sequence_bits - 1) & 1))
		return 0;
	while (oldest > 1 &&
	       is_wholly_before(packet_reader_get(&file->reader, file->first + oldest - 1), &first))
		oldest--;
	return oldest % file->count;
}

static const struct packet *peek(struct file_cursor *file)
{
	uint64_t index = ((uint64_t)file->oldest + file->taken) % file->count;
	return packet_reader_get(&file->reader, file->first + (uint32_t)index);
}

/* Returns where the packet goes among those of other files. Its begin may be far off. */
static int64_t take(struct file_cursor *file)
{
	const struct packet *packet = &file->packet;
	file->packet = *peek(file);
	file->taken++;
	if (packet_has_sound_range(packet))
		return packet->has_events && packet->first_time <= packet->end
			       ? MAX(packet->begin, packet->first_time)
			       : packet->begin;
	return file->taken == file->count ? packet->begin : MIN(packet->begin, peek(file)->begin);
}

void packets_join_files(struct encoded_packets **packets, const uint32_t *counts, size_t file_count)
{
	AUTO_POINTER(struct file_cursor) files = xcalloc(file_count, sizeof(*files));
	AUTO_HEAP heap = { 0 };
	uint32_t first = 0;
	for (size_t i = 0; i < file_count; first += counts[i++]) {
		if (!counts[i])
			continue;
		files[i] = (struct file_cursor){ { *packets }, first, counts[i] };
		files[i].oldest = find_oldest(&files[i]);
		heap_push(&heap, (struct heap_entry){ take(&files[i]), i });
	}
	if (file_count == 1 && !files->oldest)
		return;
	struct encoded_packets *joined = encoded_packets_create();
	while (heap.entries.count) {
		struct heap_entry top = heap.entries.items[0];
		struct file_cursor *file = &files[top.rank];
		encoded_packets_add(joined, &file->packet);
		if (file->taken == file->count) {
			heap_pop(&heap);
			continue;
		}
		int64_t begin = take(file);
		heap_replace_top(&heap, (struct heap_entry){ MAX(top.key, begin), top.rank });
	}
	encoded_packets_replace(packets, joined);
}

static bool follows(const struct packet *packet, const struct packet *before)
{
	/* Without times, a stream has one file. */
	if (before->begin == TIME_NONE || packet->begin == TIME_NONE)
		return packet->begin == before->begin;
	if (packet->begin < before->begin ||
	    (before->has_events && packet->begin < before->first_time))
		return false;
	return packet->begin > before->begin || packet->sequence > before->sequence;
}

bool packets_are_orderly(const struct encoded_packets *packets)
{
	struct packet_reader reader = { packets };
	struct packet before = { 0 };
	for (uint32_t i = 0, count = encoded_packets_count(packets); i < count; i++) {
		const struct packet *packet = packet_reader_get(&reader, i);
		if (i && !follows(packet, &before))
			return false;
		before = *packet;
	}
	return true;
}

/*
 * One wrong first time would raise every key after it, or lower those of the packet before. It is
 * taken as wrong if it is out of order with its neighbours while the packet's own range is not.
 */
static int64_t believed_first_time(const struct packet *packet, int64_t min_key, int64_t max_key)
{
	int64_t time = packet->first_time;
	if (packet->begin == TIME_NONE || packet->end == TIME_NONE ||
	    (time >= min_key && time <= max_key))
		return time;
	bool begin_fits = packet->begin >= min_key && packet->begin <= max_key;
	bool end_fits = packet->end >= min_key && packet->end <= max_key &&
			packet->end != time_of(packet->class->clock, 0);
	if (begin_fits && (time < packet->begin || time > packet->end))
		return packet->begin;
	/* With narrow timestamps, a wrong begin takes the events' times with it. */
	return end_fits && time > packet->end ? packet->end : time;
}

/* The first packet from @index on that has events, or @count. */
static uint32_t find_events(struct packet_reader *reader, uint32_t index, uint32_t count)
{
	while (index < count && !packet_reader_get(reader, index)->has_events)
		index++;
	return index;
}

static void add_with_min_key(struct encoded_packets *out, struct packet packet, int64_t min_key)
{
	packet.min_key = min_key;
	encoded_packets_add(out, &packet);
}

int64_t packets_set_min_keys(struct encoded_packets **packets)
{
	struct packet_reader ahead = { *packets }, behind = { *packets };
	struct encoded_packets *keyed = encoded_packets_create();
	uint32_t count = encoded_packets_count(*packets), done = 0;
	int64_t min_key = INT64_MIN, first_time = TIME_NONE;
	for (uint32_t index = find_events(&ahead, 0, count), next; index < count; index = next) {
		struct packet packet = *packet_reader_get(&ahead, index);
		next = find_events(&ahead, index + 1, count);
		int64_t max_key =
			next < count ? packet_reader_get(&ahead, next)->first_time : INT64_MAX;
		min_key = MAX(min_key, believed_first_time(&packet, min_key, max_key));
		if (first_time == TIME_NONE)
			first_time = min_key;
		/* A packet without events takes that of the next with some. */
		for (; done < index; done++)
			add_with_min_key(keyed, *packet_reader_get(&behind, done), min_key);
		add_with_min_key(keyed, packet, min_key);
		done++;
	}
	for (; done < count; done++)
		add_with_min_key(keyed, *packet_reader_get(&behind, done), INT64_MAX);
	encoded_packets_replace(packets, keyed);
	return first_time;
}
