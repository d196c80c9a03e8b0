/*
 * A unit is about 1 MiB of one stream's packets in a row, or one larger packet. It is what one
 * thread indexes at a time, apart from all others, and only when someone needs its events.
 *
 * What is known of each unit stays in memory, so a trace set that would have too many has *wide*
 * units instead: 2, 4, 8... MiB, with as many times more blocks in a run. A window that takes in
 * only some of a wide unit uses its *parts*, which are units of the usual size.
 */
#ifndef CTFFS_INDEXER_PACKET_UNIT_H
#define CTFFS_INDEXER_PACKET_UNIT_H

#include "format/stamp_style.h"
#include "indexer/file_packets.h"
#include "trace/walker.h"

struct packet_unit {
	const struct stream_index *stream_index;
	uint32_t first_packet, end_packet;
	uint64_t hash; /* of all that its records depend on */
	uint64_t owner; /* of its records: the identity of its last packet's file */
	uint64_t bytes;
	uint32_t width; /* 1 unless it is wide */
	uint32_t block_bytes; /* of input */
	bool is_part;
	/* Empty until a window needs them. Under trace_index.parts_mutex. */
	VECTOR(struct packet_unit) parts;

	pthread_mutex_t mutex; /* held while it is being indexed */
	/* NULL until made. Neither is freed before the unit is. */
	_Atomic(struct unit_index *) counts, lengths;
};

struct unit_list {
	VECTOR(struct packet_unit *) list;
};

DEFINE_VECTOR_DEINIT(unit_list, list);

/* What the units of one trace set have in common. */
struct unit_cutter {
	const struct file_packets *packets_by_file;
	int64_t origin;
	enum stamp_style stamp_style;
	uint32_t block_bytes;
};

/* The least width at which @bytes of packets make no more than about @most_units. */
uint32_t packet_unit_width(uint64_t bytes, size_t most_units);

/* The unit that starts at packet @first and ends by @end, without its stream_index and mutex. */
struct packet_unit packet_unit_cut(const struct unit_cutter *cutter, const struct packet_list *list,
				   uint32_t first, uint32_t end, uint32_t width);

/* The index with lengths if there is one, else that with counts alone, else NULL. */
static inline const struct unit_index *packet_unit_index(const struct packet_unit *unit)
{
	const struct unit_index *lengths = unit->lengths;
	return lengths ? lengths : unit->counts;
}

#endif
