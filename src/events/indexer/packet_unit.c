#include "indexer/packet_unit.h"

#include "indexer/block.h"

/* A few milliseconds of work: a narrow window decodes little more than it needs. */
#define UNIT_BYTES MIB

uint32_t packet_unit_width(uint64_t bytes, size_t most_units)
{
	uint32_t width = 1;
	while (bytes / UNIT_BYTES / width > most_units)
		width *= 2;
	return width;
}

struct packet_unit packet_unit_cut(const struct unit_cutter *cutter, const struct packet_list *list,
				   uint32_t first, uint32_t end, uint32_t width)
{
	struct packet_unit unit = { .first_packet = first,
				    .hash = hash_u64(list->schema->lineage,
						     (uint64_t)cutter->origin),
				    .width = width,
				    .block_bytes = cutter->block_bytes };
	struct packet_reader reader = { list->encoded };
	uint32_t next = first;
	for (; next < end && unit.bytes < (uint64_t)width * UNIT_BYTES; next++) {
		const struct packet *packet = packet_reader_get(&reader, next);
		unit.owner = cutter->packets_by_file[data_file_of(packet->file)->index].identity;
		const uint64_t parts[] = { unit.owner, packet->offset,
					   packet->size * 2 + packet->gap_after,
					   (uint64_t)packet->min_key };
		unit.hash = hash_bytes(unit.hash, parts, sizeof(parts));
		unit.bytes += packet->size;
	}
	unit.end_packet = next;
	/* The next packet bounds the keys of the last. */
	if (next < list->packet_count)
		unit.hash =
			hash_u64(unit.hash, (uint64_t)packet_reader_get(&reader, next)->min_key);
	/* Local dates are as long as those in UTC, so the two share their records. */
	if (cutter->stamp_style == STAMP_SECONDS)
		unit.hash = hash_u64(unit.hash, STAMP_SECONDS);
	if (width > 1)
		unit.hash = hash_bytes(unit.hash, &width, sizeof(width));
	if (unit.block_bytes != BLOCK_INPUT_BYTES)
		unit.hash = hash_u64(unit.hash, unit.block_bytes);
	return unit;
}
