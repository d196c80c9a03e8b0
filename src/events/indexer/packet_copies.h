/* LTTng snapshots that overlap hold the same packets, which must be read only once. */
#ifndef CTFFS_INDEXER_PACKET_COPIES_H
#define CTFFS_INDEXER_PACKET_COPIES_H

#include "trace/packet_list.h"

/*
 * Of packets that several files have, keeps the least damaged. A copy may be cut short or not yet
 * filled, but the bytes that it has are those of the packet that is kept.
 */
struct error *packets_drop_copies(const struct schema *schema, struct encoded_packets **packets);

/*
 * Whether @packet is @before, its neighbour in a file, written again. Equal bytes prove that only
 * if they span some time: a clock that stands still makes equal packets by itself.
 */
struct error *packet_repeats(const struct packet *before, const struct packet *packet, bool *ret);

#endif
