/* Joins the packets of a stream's files in one order, and bounds their keys; see trace/walker.h. */
#ifndef CTFFS_INDEXER_PACKET_ORDER_H
#define CTFFS_INDEXER_PACKET_ORDER_H

#include "trace/packet_list.h"

/*
 * @packets are file after file, with @counts in each. Interleaves the files by time. The order
 * within one changes only if it is a ring buffer's dump, whose oldest packet is put first.
 */
void packets_join_files(struct encoded_packets **packets, const uint32_t *counts,
			size_t file_count);

/* Returns the first of them that is a time, or TIME_NONE if there are no events or no clock. */
int64_t packets_set_min_keys(struct encoded_packets **packets);

/* Whether they are sure to be in order already, and none to be a copy of another. */
bool packets_are_orderly(const struct encoded_packets *packets);

#endif
