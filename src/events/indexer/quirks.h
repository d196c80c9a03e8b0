/* Packet ranges that are unfinished, or that some versions of tracers are known to get wrong. */
#ifndef CTFFS_INDEXER_QUIRKS_H
#define CTFFS_INDEXER_QUIRKS_H

#include "trace/walker.h"

/* Only reports and windows use the ranges; order never does. After an error, some may be gone. */
struct error *quirks_repair_ranges(const struct schema *schema, struct encoded_packets **packets);

/* The end of packet @index, or the key of its last event if that is later. */
struct error *packet_end_at_last_event(const struct packet_list *list, uint32_t index,
				       int64_t *end);

#endif
