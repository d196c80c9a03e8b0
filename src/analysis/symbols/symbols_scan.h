/* The two passes behind the symbols. Each runs on all workers, and can be interrupted. */
#ifndef CTFFS_SYMBOLS_SYMBOLS_SCAN_H
#define CTFFS_SYMBOLS_SYMBOLS_SCAN_H

#include "engine/engine.h"
#include "symbols/address_fields.h"
#include "symbols/mappings.h"

/* Appends all loader notes, in order. */
struct error *scan_loader_notes(struct engine *engine, struct buffer *out);

/* A set. A zeroed one is empty. */
struct address_keys {
	VECTOR(struct id_key) list;
	struct id_map known;
};

void address_keys_add(struct address_keys *keys, struct id_key key);
void address_keys_deinit(struct address_keys *keys);

/* What a symbol is asked for by, whichever process has the binary. */
static inline struct id_key offset_key(const struct binary_mapping *mapping, enum address_kind kind,
				       uint64_t address)
{
	return (struct id_key){ (uint64_t)mapping->binary * ADDRESS_KIND_COUNT + kind,
				address - mapping->base };
}

/* A sighting is an address, which is its id, in one process and one mapping or none. */

static inline uint32_t sighting_process(struct id_key sighting)
{
	return (uint32_t)(sighting.scope >> 32);
}

static inline const struct binary_mapping *sighting_mapping(const struct mappings *mappings,
							    struct id_key sighting)
{
	uint32_t index = (uint32_t)sighting.scope;
	return index ? &mappings->list.items[index - 1] : NULL;
}

struct address_scan {
	const struct address_use *use;
	const struct mappings *mappings;
	uint64_t mappings_hash; /* of all that they come from */
	bool tells_processes;
};

/*
 * Finds the offset_key() of each address that is mapped; or if it tells processes, all sightings.
 * It logs the traces that have addresses and no state dump.
 */
struct error *scan_addresses(struct engine *engine, const struct address_scan *scan,
			     struct address_keys *ret);

#endif
