/*
 * A packet as its differences from the one before it. Most of its numbers repeat or follow from
 * those, so it takes about 10 bytes in place of 112. A zeroed code is before the first packet.
 */
#ifndef CTFFS_TRACE_PACKET_CODE_H
#define CTFFS_TRACE_PACKET_CODE_H

#include "base/varint.h"
#include "trace/packet.h"

#define PACKET_CODE_WORDS 12

/* The packet that was put or read last. */
struct packet_code {
	uint64_t words[PACKET_CODE_WORDS];
};

/* @source is any number by which the caller will know the packet's pointers again. */
void packet_code_put(struct packet_code *code, struct buffer *out, const struct packet *packet,
		     uint64_t source);

void packet_code_next(struct packet_code *code, struct varint_reader *in);

/* Fills @ret but for its pointers, and returns their source. */
uint64_t packet_code_get(const struct packet_code *code, struct packet *ret);

#endif
