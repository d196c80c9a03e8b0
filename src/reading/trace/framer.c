/*
 * Invariants:
 * - Each step moves framer.offset forward: past a packet, or past bytes that it reports. So packets
 *   are never empty, never overlap and lie within the file, and the search ends.
 * - In a growing file it stops before whatever may not be whole yet, and can go on from there.
 * - What is found depends on the bytes, the schema and the signature, and on the three members that
 *   resume a search. The index relies on that.
 * - The first failure to read stays in its read buffer, and ends the search.
 */
#include "trace/framer.h"

#include <assert.h>
#include <inttypes.h>

#include "base/interrupt.h"
#include "base/limits.h"
#include "base/utf8.h"
#include "trace/noise.h"

/* Enough for nearly any head and first event; tiny packets are read many at a time. */
#define HEAD_READ_SIZE 512
#define TINY_PACKET (4 * KIB)
#define SEARCH_SIZE (64 * KIB)

/* A search gives up on longer heads, or a file of false starts would be read once for each. */
#define SOUGHT_HEAD_BYTES (4 * KIB)
#define SMALLEST_BUFFER 32

/* How far console text may go before a stream, and how many events prove that it has ended. */
#define CONSOLE_BYTES (64 * KIB)
#define CONVINCING_EVENTS 64
#define CONVINCING_TEXT 16

void framer_init(struct framer *framer, struct file *file, const struct schema *schema,
		 bool growing, struct problems *problems)
{
	*framer = (struct framer){ file, schema, growing, problems, signature_declared(schema) };
	decoder_prepare(&framer->decoder, schema);
	framer->decoder.values = &framer->values;
	walker_init(&framer->walker);
}

void framer_deinit(struct framer *framer)
{
	read_buffer_deinit(&framer->input);
	read_buffer_deinit(&framer->search);
	free(framer->decoder.registers);
	free(framer->values.slots.items);
	walker_deinit(&framer->walker);
}

static bool failed(const struct framer *framer)
{
	return framer->input.error || framer->search.error || framer->walker.input.error;
}

struct error *framer_finish(struct framer *framer)
{
	struct error *err = read_buffer_take_error(&framer->input);
	if (!err)
		err = read_buffer_take_error(&framer->search);
	return err ? err : walker_finish(&framer->walker);
}

static size_t head_read_size(const struct framer *framer)
{
	return framer->last_size && framer->last_size <= TINY_PACKET ? SEARCH_SIZE : HEAD_READ_SIZE;
}

static enum head_status decode(struct framer *framer, const uint8_t *bytes, size_t size,
			       struct head *ret, struct buffer *why)
{
	framer->decoder.clock = framer->clock.value;
	enum head_status status =
		head_decode(&framer->decoder, framer->schema, bytes, size, ret, why);
	if (!ret->has_signature || signature_matches(&ret->signature, &framer->signature))
		return status;
	if ((status == HEAD_SHORT || (status == HEAD_GOOD && head_is_whole_content(ret))) &&
	    signature_matches(&ret->signature,
			      &(struct signature){ framer->signature.magic, true }))
		return status;
	if (why) {
		why->length = 0;
		signature_explain(&ret->signature, &framer->signature, why);
	}
	return HEAD_BAD;
}

/* Reads a head of up to @limit bytes. HEAD_SHORT means that the file ends inside it. */
static enum head_status read_head(struct framer *framer, uint64_t offset, size_t limit,
				  struct head *ret, struct buffer *why)
{
	uint64_t left = framer->file->state.size - offset;
	*ret = (struct head){ 0 };
	for (size_t needed = 1;;) {
		const uint8_t *bytes = read_buffer_get(&framer->input, framer->file, offset, needed,
						       MAX(head_read_size(framer), 2 * needed));
		if (!bytes)
			return HEAD_BAD;
		size_t size = MIN(read_buffer_holds(&framer->input, framer->file, offset), limit);
		enum head_status status = decode(framer, bytes, size, ret, why);
		if (status != HEAD_SHORT || framer->decoder.needed > left * 8)
			return status;
		needed = (framer->decoder.needed + 7) / 8;
		if (needed > limit) {
			if (why)
				buffer_puts(why,
					    "its header is past the limit on an event's length");
			return HEAD_BAD;
		}
	}
}

static bool starts_packet(struct framer *framer, uint64_t offset, size_t limit)
{
	struct head head;
	return read_head(framer, offset, limit, &head, NULL) == HEAD_GOOD;
}

/* The bytes that every packet starts with, if there are such. */
static bool magic_bytes(const struct framer *framer, uint32_t *ret)
{
	const struct field_class *header = framer->schema->class->packet_header;
	const struct field_class *first =
		header && header->member_count ? header->members->class : NULL;
	if (!first || !(first->roles & ROLE_BIT(ROLE_MAGIC)) || first->bits != 32)
		return false;
	uint8_t bytes[sizeof(*ret)] = { 0 };
	bits_write(first, bytes, 0, framer->signature.magic);
	memcpy(ret, bytes, sizeof(*ret));
	return true;
}

static uint64_t search_by_magic(struct framer *framer, uint32_t magic, uint64_t from, uint64_t end)
{
	while (from < end && !failed(framer) && !(framer->search.error = interrupt_check())) {
		size_t size = MIN(end - from + sizeof(magic) - 1, SEARCH_SIZE);
		const uint8_t *bytes =
			read_buffer_get(&framer->search, framer->file, from, sizeof(magic), size);
		size = MIN(size, read_buffer_holds(&framer->search, framer->file, from));
		if (!bytes || size < sizeof(magic))
			break;
		const uint8_t *found = memmem(bytes, size, &magic, sizeof(magic));
		from += found ? (size_t)(found - bytes) : size - sizeof(magic);
		if (found && starts_packet(framer, from, SOUGHT_HEAD_BYTES))
			return from;
		from++;
	}
	return end;
}

static bool starts_packet_of_size(struct framer *framer, uint64_t offset, uint64_t size)
{
	struct head head;
	return read_head(framer, offset, SOUGHT_HEAD_BYTES, &head, NULL) == HEAD_GOOD &&
	       head.total_bits / 8 == size;
}

static uint64_t search_by_size(struct framer *framer, uint64_t size, uint64_t from, uint64_t end)
{
	for (uint64_t at = framer->offset + size; at < end && !failed(framer); at += size) {
		if (at >= from && starts_packet_of_size(framer, at, size))
			return at;
	}
	return end;
}

/* Where the first packet from @from to before @end starts; else @end. */
static uint64_t search(struct framer *framer, uint64_t from, uint64_t end)
{
	uint32_t magic;
	if (magic_bytes(framer, &magic))
		return search_by_magic(framer, magic, from, end);
	if (framer->last_size)
		return search_by_size(framer, framer->last_size, from, end);
	/* With nothing to go by, the second packet may still be found if buffers are 2^N bytes. */
	for (uint64_t size = SMALLEST_BUFFER; size < end - framer->offset; size *= 2) {
		uint64_t at = framer->offset + size;
		if (at >= from && starts_packet_of_size(framer, at, size))
			return at;
	}
	return end;
}

static bool only_zeros(struct framer *framer, uint64_t from, uint64_t end)
{
	while (from < end) {
		const uint8_t *bytes =
			read_buffer_get(&framer->search, framer->file, from, 1, SEARCH_SIZE);
		if (!bytes)
			return false;
		size_t size =
			MIN(end - from, read_buffer_holds(&framer->search, framer->file, from));
		if (bytes[0] || memcmp(bytes, bytes + 1, size - 1) != 0)
			return false;
		from += size;
	}
	return true;
}

PRINTF(3, 4) static void report(struct framer *framer, const char *action, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	problems_vadd(framer->problems, framer->file->name, framer->offset, action, format, args);
	va_end(args);
}

/* There is no packet at framer->offset: moves on to the next one, or to the end. */
static bool skip_damage(struct framer *framer, const char *why)
{
	uint64_t end = framer->file->state.size, next = search(framer, framer->offset + 1, end);
	assert(next > framer->offset && next <= end);
	uint64_t size = next - framer->offset;
	bool zeros = only_zeros(framer, framer->offset, next);
	if (zeros && next == end && framer->growing)
		return false;
	if (zeros)
		report(framer, "skipped them",
		       "%" PRIu64 " zero bytes are where a packet should be", size);
	else if (size == end)
		report(framer, "ignored the file", "not a stream of this trace: %s", why);
	else
		report(framer,
		       next < end ? "went on at the next packet" : "found no packet after it",
		       "%" PRIu64 " bytes are not a packet: %s", size, why);
	framer->offset = next;
	return true;
}

/*
 * A wrong size can lead exactly to a later packet, when all are alike and one bit flips. Returns
 * where a packet starts that this one would then swallow, or @end.
 */
static uint64_t find_swallowed(struct framer *framer, const struct packet *packet, uint64_t end)
{
	const struct head *head = &framer->head;
	uint64_t size = end - packet->offset, usual = framer->last_size;
	bool padded = head->has_total && head->has_content;
	uint64_t least = padded ? (packet->content_bits + 7) / 8 : packet->head_size;
	if (usual == size)
		return end;
	if (usual >= least && usual < size &&
	    starts_packet_of_size(framer, packet->offset + usual, usual))
		return packet->offset + usual;
	uint32_t magic;
	if (!magic_bytes(framer, &magic))
		return end;
	if (padded)
		return search_by_magic(framer, magic, packet->offset + least, end);
	/* Searching all of a first packet would make opening read it; try each bit instead. */
	for (uint64_t bits = usual ? 0 : size; bits; bits &= bits - 1) {
		uint64_t less = size - (bits & -bits);
		if (less >= least && starts_packet_of_size(framer, packet->offset + less, less))
			return packet->offset + less;
	}
	return end;
}

/* Returns false if the packet is still being written. */
static bool settle_size(struct framer *framer, struct packet *packet)
{
	uint64_t declared = framer->head.total_bits / 8, file_end = framer->file->state.size;
	uint64_t end = packet->offset + declared;
	bool confirmed = end == file_end ||
			 (end < file_end && starts_packet(framer, end, LIMIT_EVENT_BYTES));
	end = confirmed ? find_swallowed(framer, packet, end)
			: search(framer, packet->offset + packet->head_size, MIN(end, file_end));
	packet->size = end - packet->offset;
	packet->gap_after = packet->size != declared;
	if (packet->size == declared) {
		if (confirmed || !framer->last_size)
			framer->last_size = declared;
	} else if (end < file_end) {
		report(framer, "ended it there",
		       "a packet says it has %" PRIu64 " bytes, but another starts after %" PRIu64,
		       declared, packet->size);
	} else if (framer->growing) {
		return false;
	} else {
		report(framer, "kept its whole events",
		       "the file ends after %" PRIu64 " of a packet's %" PRIu64 " bytes",
		       packet->size, declared);
	}
	return true;
}

static void start_walk(struct framer *framer, const struct packet *packet)
{
	struct packet_list list = { framer->schema, 0, packet, 1 };
	walker_start_packets(&framer->walker, &list, 0, 1);
}

/* How many events @packet starts with, up to CONVINCING_EVENTS. */
static int count_events(struct framer *framer, const struct packet *packet)
{
	int count = 0;
	framer->walker.read_size = HEAD_READ_SIZE;
	framer->walker.believes_stamps = true;
	start_walk(framer, packet);
	while (count < CONVINCING_EVENTS && walker_next(&framer->walker))
		count++;
	return count;
}

static bool starts_well(struct framer *framer, const struct packet *packet)
{
	return count_events(framer, packet) && !framer->walker.damaged;
}

/* Whether the @text bytes that @packet starts with are events after all. */
static bool text_is_events(struct framer *framer, const struct packet *packet, size_t text)
{
	struct walker *walker = &framer->walker;
	if (count_events(framer, packet) <= (int)walker->damaged)
		return false;
	/* Where any bytes decode, the timestamps tell: those of several events are never text. */
	start_walk(framer, packet);
	for (int i = 0; packet->class->clock && walker_next(walker); i++) {
		if (walker_event_end(walker).bit > text * 8)
			break;
		if (i && walker_event_end(walker).bit >= CONVINCING_TEXT * 8)
			return false;
	}
	return true;
}

static void start_at(struct packet *packet, uint64_t offset)
{
	packet->offset = offset;
	packet->size = packet->file->state.size - offset;
	packet->content_bits = packet->size * 8;
}

/*
 * A stream with no header has nothing to recognise it by, and often comes from a serial port after
 * a few lines of text. Returns false if the file is nothing but text.
 */
static bool skip_console_text(struct framer *framer, struct packet *packet)
{
	const uint8_t *bytes = read_buffer_get(&framer->search, framer->file, 0, CONSOLE_BYTES, 0);
	size_t text = bytes ? utf8_text_length(bytes, MIN(packet->size, CONSOLE_BYTES)) : 0;
	/* The bytes read may end inside a character. */
	bool only_text = text == packet->size || text + 4 > CONSOLE_BYTES;
	if (!text || (!only_text && !memchr(bytes, '\n', text)) ||
	    text_is_events(framer, packet, text))
		return true;
	if (only_text) {
		report(framer, "ignored the file", "not a stream of this trace: it is text");
		return false;
	}
	for (size_t end = text; end; end--) {
		start_at(packet, end);
		if (bytes[end - 1] == '\n' && starts_well(framer, packet)) {
			report(framer, "skipped them", "%zu bytes of text come before the events",
			       end);
			return true;
		}
	}
	start_at(packet, 0);
	return true;
}

static uint8_t counter_bits(const struct decoder *decoder, enum role role)
{
	if (!decoder_saw(decoder, role))
		return 0;
	return field_is_fixed(decoder->roles[role].class) ? decoder->roles[role].class->bits : 64;
}

static struct packet describe(const struct framer *framer)
{
	const struct head *head = &framer->head;
	const struct decoder *decoder = &framer->decoder;
	return (struct packet){
		.file = framer->file,
		.class = head->code->class,
		.offset = framer->offset,
		.content_bits = head->content_bits,
		.clock = framer->clock.value,
		.sequence = decoder_role(decoder, ROLE_SEQUENCE_NUMBER, 0),
		.discarded = decoder_role(decoder, ROLE_DISCARDED, 0),
		.begin = head->begin,
		.end = head->end,
		.min_key = INT64_MIN,
		.head_size = (uint32_t)((head->bits + 7) / 8),
		.sequence_bits = counter_bits(decoder, ROLE_SEQUENCE_NUMBER),
		.discarded_bits = counter_bits(decoder, ROLE_DISCARDED),
		.packed = !storage_is_plain(&head->storage),
	};
}

/* Without a size, the packet is the rest of the file. */
static bool take_rest(struct framer *framer, struct packet *packet)
{
	start_at(packet, packet->offset);
	if (!framer->head.bits && !skip_console_text(framer, packet))
		return false;
	/* It reads as cut, so that an event half written is no problem. */
	packet->content_bits += framer->growing;
	return true;
}

static void check_range(struct framer *framer, const struct packet *packet)
{
	if (packet->end == TIME_NONE || packet->end >= packet->begin)
		return;
	if (packet->end == time_of(packet->class->clock, 0))
		report(framer, "kept its events", "a packet is unfinished: its end time is 0");
	else
		report(framer, "kept its events",
		       "a packet's range is reversed, %" PRId64 " to %" PRId64, packet->begin,
		       packet->end);
}

bool framer_next(struct framer *framer, struct packet *ret)
{
	while (framer->offset < framer->file->state.size && !failed(framer)) {
		AUTO_BUFFER why = { 0 };
		enum head_status status =
			read_head(framer, framer->offset, LIMIT_EVENT_BYTES, &framer->head, &why);
		if (status == HEAD_GOOD) {
			*ret = describe(framer);
			if (!(framer->head.total_bits ? settle_size(framer, ret)
						      : take_rest(framer, ret)))
				return false;
			assert(ret->offset >= framer->offset && ret->size &&
			       ret->size <= framer->file->state.size - ret->offset);
			check_range(framer, ret);
			framer->offset = ret->offset + ret->size;
			return !failed(framer);
		}
		if (status == HEAD_SHORT)
			buffer_puts(&why, "the file ends inside its header");
		if ((status == HEAD_SHORT && framer->growing) ||
		    !skip_damage(framer, buffer_string(&why)))
			return false;
	}
	return false;
}

/* Any bytes pass for a header that has nothing else to check, so something must bear it out. */
static bool looks_like_packet(const struct head *head, const struct signature *declared)
{
	const struct signature *found = &head->signature;
	bool same_uuid = found->has_uuid && declared->has_uuid &&
			 memcmp(found->uuid, declared->uuid, UUID_SIZE) == 0;
	return head->total_bits || same_uuid || found->magic == PACKET_MAGIC ||
	       found->magic == __builtin_bswap32(PACKET_MAGIC);
}

bool framer_try_own_signature(struct framer *framer)
{
	const struct signature declared = framer->signature;
	read_head(framer, 0, SOUGHT_HEAD_BYTES, &framer->head, NULL);
	if (!framer->head.has_signature)
		return false;
	framer->signature = framer->head.signature;
	uint64_t expected = 0;
	int events = 0, packets = 0;
	for (struct packet packet; events < CONVINCING_EVENTS && packets < CONVINCING_EVENTS &&
				   framer_next(framer, &packet);
	     packets++) {
		bool cut = packet.size < framer->head.total_bits / 8;
		if (packet.offset != expected || !looks_like_packet(&framer->head, &declared) ||
		    (cut && !packets))
			break;
		expected += packet.size;
		events += count_events(framer, &packet);
		if (framer->walker.damaged)
			return false;
	}
	/* One packet is believed only if it is the whole file, or has many events. */
	return packets > 1 || events >= CONVINCING_EVENTS ||
	       (packets && expected == framer->file->state.size);
}

/* Noise may decode as a few events before it fails, and must not take the clock on. */
static uint64_t clock_before_noise(struct framer *framer, const struct packet *packet)
{
	struct walk_end end;
	start_walk(framer, packet);
	walk_to_end(&framer->walker, &end);
	return end.events[end.believed].clock;
}

/* With the clock as it has been corrected, if it has. */
static void start_again(struct framer *framer, struct packet *packet)
{
	struct walker *walker = &framer->walker;
	start_walk(framer, packet);
	packet->begin = walker->head.begin;
	packet->end = walker->head.end;
	framer->head.end_clock = walker->head.end_clock;
	packet->has_events = walker_next(walker);
	if (packet->has_damaged_begin)
		problems_add(framer->problems, framer->file->name, packet->offset,
			     "began it where the one before ends, and added no wrap",
			     "a packet's beginning timestamp is damaged");
}

void framer_read_times(struct framer *framer, struct packet *packet)
{
	struct walker *walker = &framer->walker;
	bool carries = framer->head.total_bits &&
		       stream_class_carries_clock(framer->schema->class, packet->class);
	walker->believes_stamps = false;
	walker->read_size = carries ? SEARCH_SIZE : head_read_size(framer);
	start_walk(framer, packet);
	packet->has_events = walker_next(walker);
	if (carries && packet->has_events && carried_clock_check(framer->clock, walker, packet))
		start_again(framer, packet);
	packet->first_time = packet->has_events ? walker->event.time : TIME_NONE;
	/* In the proposal, the end time is not only a bound: it sets the clock. */
	if (carries && framer->schema->class->dialect == DIALECT_CTF_2_PROPOSAL &&
	    packet->end != TIME_NONE) {
		framer->clock = (struct carried_clock){ framer->head.end_clock };
	} else if (carries) {
		walker_skip_all(walker);
		framer->clock =
			walker->damaged
				? (struct carried_clock){ clock_before_noise(framer, packet) }
				: carried_clock_after(walker);
	}
}
