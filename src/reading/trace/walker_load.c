#include "trace/walker_load.h"

#include <assert.h>
#include <errno.h>

#include "base/limits.h"
#include "trace/walker_quick.h"

/* Reading this much padding costs about as much as one more system call. */
#define TOLERATED_PADDING (8 * KIB)

static uint64_t file_offset(const struct walker *walker)
{
	return walker->origin + (walker->head.storage.compression ? 0 : walker->decoder.bit / 8);
}

void walker_report(struct walker *walker, const char *action, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	problems_vadd(walker->problems, walker->packet.file->name, file_offset(walker), action,
		      format, args);
	va_end(args);
}

void walker_report_always(struct walker *walker, const char *action, const char *what)
{
	uint64_t offset = file_offset(walker);
	problems_add_copy(walker->problems,
			  &(struct problem){ walker->packet.file->name, offset, (char *)what,
					     (char *)action,
					     .kind = hash_u64(offset, walker->decoder.bit) });
}

/* How much to read at @offset of the file: up to the walk's end, if that is near. */
static size_t worth_reading(const struct walker *walker, uint64_t offset)
{
	const struct packet *packet = &walker->packet;
	uint64_t content_end = MIN((packet->content_bits + 7) / 8, packet->size);
	uint64_t end = packet->size - content_end > TOLERATED_PADDING ? packet->offset + content_end
								      : UINT64_MAX;
	if (walker->end.bit && walker->end_file == packet->file)
		end = MIN(end, walker->end_offset + walker->end.bit / 8 + 1);
	return end > offset ? MIN(end - offset, MIN(walker->next_read, walker->read_size)) : 0;
}

void walker_load(struct walker *walker, uint64_t needed)
{
	const struct packet *packet = &walker->packet;
	assert(!packet->packed && needed <= walker->content_end);
	uint64_t first = walker->decoder.bit / 8, offset = walker->origin + first;
	size_t size = (needed + 7) / 8 - first;
	/* Twice what is needed, or a long string would be read again for each of its bytes. */
	size_t wanted = MAX(worth_reading(walker, offset), MIN(2 * size, LIMIT_EVENT_BYTES));
	const uint8_t *bytes = read_buffer_get(&walker->input, packet->file, offset, size, wanted);
	if (!bytes) {
		walker_leave_packet(walker);
		return;
	}
	if (walker->next_read < walker->read_size)
		walker->next_read *= 2;
	walker->decoder.origin = (uintptr_t)bytes - first;
	uint64_t end = first + read_buffer_holds(&walker->input, packet->file, offset);
	walker->decoder.end = MIN(end * 8, walker->content_end);
}

static bool decode_head(struct walker *walker)
{
	struct decoder *decoder = &walker->decoder;
	decoder->clock = walker->packet.clock;
	decoder->values = &walker->packet_values;
	enum head_status status =
		head_decode(decoder, walker->list.schema, (const uint8_t *)walker->head_bytes.data,
			    walker->packet.head_size, &walker->head, NULL);
	decoder->values = &walker->values;
	if (status == HEAD_GOOD && walker->packet.has_damaged_begin)
		head_replace_begin(&walker->head, decoder, walker->packet.clock);
	if (status != HEAD_GOOD)
		walker->input.error = error_create(EIO, "%s: a packet is not where the index says",
						   walker->packet.file->name);
	return status == HEAD_GOOD;
}

/* The context's strings point into the head, so it is copied out of the read buffer. */
static bool load_head(struct walker *walker, bool events_follow)
{
	const struct packet *packet = &walker->packet;
	struct read_buffer *input = &walker->input;
	walker->head_bytes.length = 0;
	char *head = buffer_reserve(&walker->head_bytes, packet->head_size);
	if (events_follow) {
		const uint8_t *bytes =
			read_buffer_get(input, packet->file, packet->offset, packet->head_size,
					worth_reading(walker, packet->offset));
		if (bytes)
			memcpy(head, bytes, packet->head_size);
	} else if (!input->error) {
		/* Among many streams, walks resume in one packet again and again. */
		input->error = file_recall(packet->file, packet->offset, packet->head_size, head);
	}
	if (input->error)
		return false;
	walker->head_bytes.length = packet->head_size;
	return decode_head(walker);
}

static struct error *unpack_content(struct walker *walker, struct buffer *out)
{
	const struct packet *packet = &walker->packet;
	uint64_t end = (packet->content_bits + 7) / 8, size = end - packet->head_size;
	if (end > packet->size)
		return error_create(EINVAL, "a compressed or checksummed packet is cut short");
	if (size > LIMIT_EXPANDED_BYTES)
		return error_create(
			EINVAL, "a compressed or checksummed packet is past the limit of %u MiB",
			LIMIT_EXPANDED_BYTES >> 20);
	const uint8_t *stored = read_buffer_get(&walker->input, packet->file,
						packet->offset + packet->head_size, size, 0);
	if (!stored)
		return NULL;
	return storage_unpack(&walker->head.storage, stored, size, LIMIT_EXPANDED_BYTES, out);
}

/* Leaves the whole packet, as it was before packing, in head_bytes. */
static bool unpack(struct walker *walker)
{
	AUTO_BUFFER content = { 0 };
	struct error *err = unpack_content(walker, &content);
	if (err) {
		walker->decoder.bit = 0;
		walker_report(walker, "left the packet out", "%s", err->message);
		error_destroy(err);
		walker->damaged = walker->incomplete = true;
	}
	if (err || walker->input.error)
		return false;
	buffer_append(&walker->head_bytes, content.data, content.length);
	return true;
}

static bool load_packet(struct walker *walker, bool events_follow)
{
	const struct packet *packet = &walker->packet;
	walker->origin = packet->offset;
	walker->event.packet_serial++;
	walker->wraps.is_known = walker->wraps.is_sound = false;
	walker->wraps.damaged_count = 0;
	/* Unpacking moves the head, so it is then decoded again. */
	walker->loaded = load_head(walker, events_follow) &&
			 (!packet->packed || (unpack(walker) && decode_head(walker)));
	return walker->loaded;
}

static void enter_stretch(struct walker *walker, uint64_t bit)
{
	const struct stretches *stretches = walker->packet.stretches;
	walker->stretch = PARTITION_POINT(i, 1, stretches->list.count,
					  stretches->list.items[i].start <= bit) -
			  1;
	const struct stretch *stretch = &stretches->list.items[walker->stretch];
	walker->origin = stretch->origin;
	walker->content_end = stretch->end;
	walker->sure_start = stretch->sure_start;
	walker->sure_end = stretch->sure_end;
}

/* Makes the packet at walker->resume the walker's. Returns whether it was that already. */
static bool take_packet(struct walker *walker)
{
	const struct packet_list *list = &walker->list;
	uint32_t index = walker->resume.at.packet;
	assert(index < list->packet_count);
	const struct packet *packet =
		list->only ? list->only : packet_reader_get(&walker->packets, index);
	bool same = packet->file == walker->packet.file && packet->offset == walker->packet.offset;
	walker->packet = *packet;
	walker->max_key = index + 1 == list->packet_count
				  ? INT64_MAX
				  : packet_reader_get(&walker->packets, index + 1)->min_key;
	return same;
}

void walker_enter_packet(struct walker *walker, const struct resume_point *from)
{
	const struct packet *packet = &walker->packet;
	struct decoder *decoder = &walker->decoder;
	walker_leave_packet(walker);
	walker->incomplete = walker->lacks_event = false;
	/* Blocks in a row are mostly in one packet. */
	bool resumes = take_packet(walker) && from->at.bit && walker->loaded;
	if (!resumes && !load_packet(walker, !from->at.bit))
		return;

	walker->content_end = MIN(packet->content_bits, packet->size * 8);
	if (walker->head.storage.compression) {
		walker->content_end = walker->head_bytes.length * 8;
		decoder->bit = align_up(decoder->bit, 8);
	}
	walker->sure_start = 0;
	walker->sure_end = UINT64_MAX;
	if (packet->stretches)
		enter_stretch(walker, from->at.bit);
	walker->stop = walker->content_end;
	if (walker->resume.at.packet == walker->end.packet)
		walker->stop = MIN(walker->stop, walker->end.bit);
	walker->key = packet->min_key;
	walker->resume.trusted = from->trusted;
	walker->last_step = from->at.bit ? UINT64_MAX : 0;
	if (from->at.bit) {
		decoder->bit = from->at.bit;
		decoder->clock = from->clock;
		walker->key = from->key;
		/* A resume point is at an event that decoded, so its byte order was allowed. */
		decoder->any_byte_order = decoder->bit % 8;
	}
	walker->event.packet_slots = walker->packet_values.slots.items;
	assert(packet->min_key <= walker->max_key && walker->stop <= walker->content_end);
	walker->has_range =
		walker->head.begin != TIME_NONE && walker->head.end > walker->head.begin;
	walker_prepare_quick(walker);
	if (packet->packed)
		decoder->end = walker->content_end;
	else if (decoder->bit < walker->stop)
		walker_load(walker, decoder->bit + 1);
}
