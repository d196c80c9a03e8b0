/* What it takes to copy a packet out of its trace, for rooms that do not walk events. */
#ifndef CTFFS_TRACE_PACKET_CONTENT_H
#define CTFFS_TRACE_PACKET_CONTENT_H

#include "base/buffer.h"
#include "base/error.h"

struct packet_list;

/* Where a packet's context has one of its lengths. */
struct length_field {
	const struct field_class *class; /* NULL if it has no such field */
	uint64_t bit; /* from the packet's start */
};

struct packet_content {
	/* False if the packet cannot be decoded or unpacked. The index reports why. */
	bool readable;
	size_t size; /* in bytes, up to the end of the content */
	uint64_t end_bit; /* where the events end */
	struct length_field total_length, content_length;
};

/*
 * Replaces the contents of @out with packet @index, decompressed and without padding. @out stays
 * empty if the packet is not readable, or is larger than LIMIT_EXPANDED_BYTES.
 */
struct error *packet_content_read(const struct packet_list *list, uint32_t index,
				  struct buffer *out, struct packet_content *ret);

/* Whether it can be unpacked, if it is packed. */
struct error *packet_is_readable(const struct packet_list *list, uint32_t index, bool *ret);

#endif
