/*
 * Finds the intact stretches of a stream without packets, which has no mark to resume at.
 *
 * It is done once, as packets are found, and walks only follow the result. So they need not look
 * ahead to know that an event lost bytes, and all of them agree. docs/damage.md has the rules.
 */
#ifndef CTFFS_TRACE_RESYNC_H
#define CTFFS_TRACE_RESYNC_H

#include "trace/packet.h"

/*
 * @packet is the rest of its file. If it has damage or text, fills the empty @stretches and points
 * the packet to them. Walks report the events in doubt, and damage that nothing follows.
 */
struct error *resync_packet(const struct schema *schema, struct packet *packet,
			    struct stretches *stretches, struct problems *problems);

#endif
