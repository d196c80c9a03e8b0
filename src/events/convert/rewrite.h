/* Packets in the only form that CTF 2 has: uncompressed, with their lengths in bits. */
#ifndef CTFFS_CONVERT_REWRITE_H
#define CTFFS_CONVERT_REWRITE_H

#include "indexer/stream_index.h"

/* False if CTF 2 can take the packet byte for byte. */
bool rewrite_is_needed(const struct schema *schema, const struct packet *packet);

/* Whether any packet of @schema could need it. */
bool rewrite_may_be_needed(const struct schema *schema);

/*
 * Replaces @out's contents. It stays empty for a packet that cannot be unpacked, which the index
 * reports, and for one whose length fields are too narrow, which goes to @problems.
 */
struct error *rewrite_packet(const struct packet_list *list, uint32_t index, struct buffer *out,
			     struct problems *problems);

#endif
