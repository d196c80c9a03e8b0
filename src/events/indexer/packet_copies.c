#include "indexer/packet_copies.h"

#include "base/map.h"
#include "trace/walker.h"

/* How many packets with its begin and sequence number a packet is compared with, at most. */
#define MOST_CANDIDATES 64

struct kept_packet {
	struct packet *packet;
	struct kept_packet *same_start; /* the one before with this begin and sequence number */
	const struct file *last_file; /* that had it: one file's packets are never copies */
};

struct copy_search {
	const struct schema *schema;
	struct read_buffer inputs[2];
	struct error *error;
};

static uint64_t bytes_present(const struct packet *packet)
{
	return MIN(packet->content_bits / 8, packet->size);
}

static bool may_be_copies(const struct packet *a, const struct packet *b)
{
	if (a->begin != b->begin || a->sequence != b->sequence || a->head_size != b->head_size)
		return false;
	if (packet_has_sound_range(a) && packet_has_sound_range(b))
		return a->end == b->end && a->content_bits == b->content_bits;
	/* One was taken while the tracer was still filling it. */
	return a->sequence_bits || a->first_time == b->first_time;
}

static bool is_better(const struct packet *a, const struct packet *b)
{
	if (a->has_events != b->has_events)
		return a->has_events;
	if (bytes_present(a) != bytes_present(b))
		return bytes_present(a) > bytes_present(b);
	return packet_has_sound_range(a) && !packet_has_sound_range(b);
}

/* Bytes @at to @end of @packet, or the first @size of them. NULL after an error. */
static const uint8_t *read_part(struct read_buffer *input, const struct packet *packet, uint64_t at,
				uint64_t end, size_t *size)
{
	*size = MIN(end - at, DEFAULT_READ_SIZE);
	return read_buffer_get(input, packet->file, packet->offset + at, *size, 0);
}

/* The first byte from @at on in which they differ, or @end. */
static uint64_t find_difference(struct copy_search *search, const struct packet *a,
				const struct packet *b, uint64_t at, uint64_t end)
{
	for (size_t size; at < end; at += size) {
		const uint8_t *left = read_part(&search->inputs[0], a, at, end, &size);
		const uint8_t *right = read_part(&search->inputs[1], b, at, end, &size);
		if (!left || !right)
			return at;
		if (memcmp(left, right, size) == 0)
			continue;
		while (*left++ == *right++)
			at++;
		return at;
	}
	return end;
}

/* Whether the tracer had not written it from byte @at on. Zeros that are a sound value don't do. */
static bool is_unwritten(struct copy_search *search, const struct packet *packet, uint64_t at)
{
	for (size_t size; at < bytes_present(packet); at += size) {
		const uint8_t *bytes =
			read_part(&search->inputs[0], packet, at, bytes_present(packet), &size);
		if (!bytes || bytes[0] || memcmp(bytes, bytes + 1, size - 1) != 0)
			return false;
	}
	AUTO(walker) walker;
	walker_init(&walker);
	walker_start_packets(&walker, &(struct packet_list){ search->schema, 0, packet, 1 }, 0, 1);
	walker_skip_all(&walker);
	if (!search->error)
		search->error = walker_finish(&walker);
	return walker.damaged;
}

/* The one that has all the events of both, or NULL if they are two packets. */
static const struct packet *choose_copy(struct copy_search *search, const struct packet *earlier,
					const struct packet *later)
{
	if (!may_be_copies(earlier, later))
		return NULL;
	/* Closing a packet changes its context, and fills its last byte. */
	bool same_state =
		earlier->end == later->end && earlier->content_bits == later->content_bits;
	uint64_t bits = MIN(earlier->content_bits, later->content_bits);
	uint64_t end = MIN((bits + (same_state ? 7 : 0)) / 8, MIN(earlier->size, later->size));
	uint64_t at =
		find_difference(search, earlier, later, same_state ? 0 : earlier->head_size, end);
	if (at == end)
		return is_better(later, earlier) ? later : earlier;
	if (is_unwritten(search, later, at))
		return earlier;
	return is_unwritten(search, earlier, at) ? later : NULL;
}

static bool absorb(struct copy_search *search, struct kept_packet *kept,
		   const struct packet *packet)
{
	const struct packet *best =
		kept->last_file == packet->file ? NULL : choose_copy(search, kept->packet, packet);
	if (!best)
		return false;
	kept->last_file = packet->file;
	if (best == packet)
		*kept->packet = *packet;
	return true;
}

/* Returns the one among @latest and those with the same start that has absorbed @packet, if any. */
static struct kept_packet *find_original(struct copy_search *search, struct kept_packet *latest,
					 const struct packet *packet)
{
	for (int i = 0; latest && i < MOST_CANDIDATES; i++, latest = latest->same_start) {
		if (absorb(search, latest, packet))
			return latest;
	}
	return NULL;
}

static struct error *finish(struct copy_search *search)
{
	for (size_t i = 0; i < ARRAY_SIZE(search->inputs); i++) {
		if (!search->error)
			search->error = read_buffer_take_error(&search->inputs[i]);
		read_buffer_deinit(&search->inputs[i]);
	}
	return search->error;
}

/* A copy that is not needed is left without a file. */
static struct error *mark_copies(const struct schema *schema, struct packet *packets, size_t count)
{
	struct copy_search search = { schema };
	AUTO_MAP by_start = { 0 };
	AUTO_POINTER(struct kept_packet) kept = xcalloc(count, sizeof(*kept));
	size_t kept_count = 0, expected = 0;
	for (struct packet *packet = packets; packet < packets + count; packet++) {
		const uint64_t key[] = { (uint64_t)packet->begin, packet->sequence };
		struct kept_packet **latest =
			(struct kept_packet **)map_slot(&by_start, key, sizeof(key));
		if (!*latest)
			expected = kept_count;
		/* Copies come in their originals' order, however many have one start. */
		struct kept_packet *original =
			expected < kept_count && absorb(&search, &kept[expected], packet)
				? &kept[expected]
				: find_original(&search, *latest, packet);
		if (original) {
			expected = (size_t)(original - kept) + 1;
			packet->file = NULL;
			continue;
		}
		kept[kept_count] = (struct kept_packet){ packet, *latest, packet->file };
		*latest = &kept[kept_count++];
	}
	return finish(&search);
}

/* The least and the greatest begin in each row of packets from one file. Each is sorted apart. */
struct begin_ranges {
	VECTOR(int64_t) lows, highs;
};

static void begin_ranges_deinit(struct begin_ranges *ranges)
{
	free(ranges->lows.items);
	free(ranges->highs.items);
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* Returns whether any overlap. */
static bool find_begin_ranges(const struct encoded_packets *packets, struct begin_ranges *ret)
{
	struct packet_reader reader = { packets };
	const struct file *file = NULL;
	for (uint32_t i = 0, count = encoded_packets_count(packets); i < count; i++) {
		const struct packet *packet = packet_reader_get(&reader, i);
		if (!i || packet->file != file) {
			vector_push(&ret->lows, packet->begin);
			vector_push(&ret->highs, packet->begin);
		}
		file = packet->file;
		*vector_last(&ret->lows) = MIN(*vector_last(&ret->lows), packet->begin);
		*vector_last(&ret->highs) = MAX(*vector_last(&ret->highs), packet->begin);
	}
	vector_sort(&ret->lows, compare_times);
	vector_sort(&ret->highs, compare_times);
	for (size_t i = 1; i < ret->lows.count; i++) {
		if (ret->lows.items[i] <= ret->highs.items[i - 1])
			return true;
	}
	return false;
}

/* Copies have one begin, so it lies in two ranges at least. */
static bool may_have_copy(const struct begin_ranges *ranges, const struct packet *packet)
{
	size_t count = ranges->lows.count;
	size_t started = PARTITION_POINT(i, 0, count, ranges->lows.items[i] <= packet->begin);
	return started >= 2 && ranges->highs.items[started - 2] >= packet->begin;
}

struct error *packets_drop_copies(const struct schema *schema, struct encoded_packets **packets)
{
	AUTO(begin_ranges) ranges = { 0 };
	if (!find_begin_ranges(*packets, &ranges))
		return NULL;
	struct packet_reader reader = { *packets };
	uint32_t count = encoded_packets_count(*packets);
	AUTO_VECTOR(struct packet) suspects = { 0 };
	for (uint32_t i = 0; i < count; i++) {
		const struct packet *packet = packet_reader_get(&reader, i);
		if (may_have_copy(&ranges, packet))
			vector_push(&suspects, *packet);
	}
	TRY(mark_copies(schema, suspects.items, suspects.count));
	struct encoded_packets *kept = encoded_packets_create();
	for (uint32_t i = 0, suspect = 0; i < count; i++) {
		const struct packet *packet = packet_reader_get(&reader, i);
		if (suspect < suspects.count && may_have_copy(&ranges, packet))
			packet = &suspects.items[suspect++];
		if (packet->file)
			encoded_packets_add(kept, packet);
	}
	encoded_packets_replace(packets, kept);
	return NULL;
}

struct error *packet_repeats(const struct packet *before, const struct packet *packet, bool *ret)
{
	*ret = false;
	if (packet->begin != before->begin || packet->begin == TIME_NONE ||
	    packet->end <= packet->begin || packet->size != before->size)
		return NULL;
	struct copy_search search = { 0 };
	*ret = find_difference(&search, before, packet, 0, packet->size) == packet->size;
	return finish(&search);
}
