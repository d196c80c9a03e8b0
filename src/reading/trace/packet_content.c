#include "trace/packet_content.h"

#include "base/limits.h"
#include "trace/walker.h"

static struct length_field find_length(const struct decoder *decoder, enum role role)
{
	if (!decoder_saw(decoder, role))
		return (struct length_field){ NULL };
	return (struct length_field){ decoder->roles[role].class, decoder->roles[role].bit };
}

/* Decompressed content is whole bytes, so only its events can tell where its padding starts. */
static uint64_t walk_to_content_end(struct walker *walker)
{
	uint64_t declared = walker->content_end, end = walker->decoder.bit;
	if (!walker->head.storage.compression)
		return declared;
	while (walker_next(walker))
		end = walker->event_end;
	return walker->damaged ? declared : end;
}

struct error *packet_content_read(const struct packet_list *list, uint32_t index,
				  struct buffer *out, struct packet_content *ret)
{
	AUTO(walker) walker;
	const struct packet *packet = &walker.packet;
	walker_init(&walker);
	walker.read_size = 0;
	walker_start_packets(&walker, list, index, index + 1);
	out->length = 0;
	*ret = (struct packet_content){ .readable = !walker.input.error && !walker.damaged };
	if (!ret->readable)
		return walker_finish(&walker);

	/* A copy has the damage between stretches too. */
	if (packet->stretches)
		walker.content_end = packet->size * 8;
	size_t size = ret->size = (walker.content_end + 7) / 8;
	if (packet->packed) {
		buffer_append(out, walker.head_bytes.data, size);
	} else if (size <= LIMIT_EXPANDED_BYTES) {
		TRY(file_read(packet->file, packet->offset, size, buffer_reserve(out, size)));
		out->length = size;
	}
	ret->total_length = find_length(&walker.decoder, ROLE_TOTAL_LENGTH);
	ret->content_length = find_length(&walker.decoder, ROLE_CONTENT_LENGTH);
	ret->end_bit = walk_to_content_end(&walker);
	return walker_finish(&walker);
}

struct error *packet_is_readable(const struct packet_list *list, uint32_t index, bool *ret)
{
	AUTO(walker) walker;
	walker_init(&walker);
	walker.read_size = 0;
	walker_start_packets(&walker, list, index, index + 1);
	*ret = !walker.damaged;
	return walker_finish(&walker);
}
