#include "convert/repack.h"

#include "trace/packet_content.h"

/* Only CTF 1 packs its packets. Its fields have fixed lengths, so they are where they were. */
static void set_field(struct cut_source *source, enum role role, uint64_t value)
{
	const struct role_field *field = &source->roles[role];
	if (field->class && field_is_fixed(field->class))
		bits_write(field->class, (uint8_t *)source->encoder.bytes.data + field->bit / 8,
			   field->bit % 8, value);
}

static void set_checksum(struct cut_source *source, const struct buffer *stored)
{
	const struct storage *storage = &source->head.storage;
	struct digest digest = storage_digest(storage, stored->data, stored->length);
	if (!storage->checksum_bytes) {
		set_field(source, ROLE_CHECKSUM, digest.number);
		return;
	}
	char *field = source->encoder.bytes.data + source->roles[ROLE_CHECKSUM].bit / 8;
	memcpy(field, digest.bytes, MIN(digest.size, storage->checksum_bits / 8));
}

/* Whether the events are still those of the source packet, byte for byte. */
static struct error *is_unchanged(const struct cut_source *source, bool *ret)
{
	const struct buffer *bytes = &source->encoder.bytes;
	size_t head = source->packet.head_size;
	AUTO_BUFFER original = { 0 };
	struct packet_content content;
	TRY(packet_content_read(&source->stream_index->list, source->index, &original, &content));
	*ret = original.length == bytes->length &&
	       memcmp(original.data + head, bytes->data + head, bytes->length - head) == 0;
	return NULL;
}

struct error *repack(struct cut_source *source)
{
	const struct packet *packet = &source->packet;
	const struct storage *storage = &source->head.storage;
	struct buffer *bytes = &source->encoder.bytes;
	AUTO_BUFFER stored = { 0 };
	bool unchanged;
	TRY(is_unchanged(source, &unchanged));
	if (unchanged) {
		/* Events show the checksum, and another compressor would change it. */
		size_t size = (packet->content_bits + 7) / 8 - packet->head_size;
		TRY(file_read(packet->file, packet->offset + packet->head_size, size,
			      buffer_reserve(&stored, size)));
		stored.length = size;
	} else {
		TRY(storage_compress(storage, bytes->data + packet->head_size,
				     bytes->length - packet->head_size, &stored));
		if (storage->checksum_scheme)
			set_checksum(source, &stored);
	}
	if (!storage->compression)
		return NULL;
	bytes->length = packet->head_size;
	buffer_append(bytes, stored.data, stored.length);
	source->encoder.bit = bytes->length * 8;
	set_field(source, ROLE_TOTAL_LENGTH, source->encoder.bit / source->layout.length_unit);
	set_field(source, ROLE_CONTENT_LENGTH, source->encoder.bit / source->layout.length_unit);
	return NULL;
}
