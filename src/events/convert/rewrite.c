#include "convert/rewrite.h"

#include <inttypes.h>

#include "trace/packet_content.h"

bool rewrite_is_needed(const struct schema *schema, const struct packet *packet)
{
	return packet->packed || schema->class->lengths_in_bytes;
}

bool rewrite_may_be_needed(const struct schema *schema)
{
	vector_for_each(stream, &schema->class->streams) {
		for (enum role role = ROLE_COMPRESSION; role < ROLE_CHECKSUM; role++) {
			if (field_find_role((*stream)->packet_context, role))
				return true;
		}
	}
	return schema->class->lengths_in_bytes;
}

/* False if @bits does not fit. */
static bool set_length(const struct length_field *field, struct buffer *packet, uint64_t bits)
{
	if (!field->class)
		return true;
	if (!field_is_fixed(field->class) || bits > low_mask(field->class->bits))
		return false;
	bits_write(field->class, (uint8_t *)packet->data + field->bit / 8, field->bit % 8, bits);
	return true;
}

struct error *rewrite_packet(const struct packet_list *list, uint32_t index, struct buffer *out,
			     struct problems *problems)
{
	struct packet_content content;
	TRY(packet_content_read(list, index, out, &content));
	if (!content.readable)
		return NULL;
	if (out->length && set_length(&content.total_length, out, content.size * 8) &&
	    set_length(&content.content_length, out, content.end_bit))
		return NULL;
	struct packet packet = packet_list_get(list, index);
	problems_add(problems, packet.file->name, packet.offset, "left it out of ctf2/",
		     "a packet of %zu bytes is too long to be given its length in bits",
		     content.size);
	out->length = 0;
	return NULL;
}
