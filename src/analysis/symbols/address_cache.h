/* The latest answer of mappings_find() for each address. Not thread-safe. It starts zeroed. */
#ifndef CTFFS_SYMBOLS_ADDRESS_CACHE_H
#define CTFFS_SYMBOLS_ADDRESS_CACHE_H

#include "base/id_map.h"
#include "symbols/mappings.h"

struct cached_address {
	struct code_address at;
	int64_t from, until;
	const struct binary_mapping *mapping; /* or NULL */
	const struct symbol *symbol; /* for the owner to set; NULL in a new answer */
};

struct address_cache {
	VECTOR(struct cached_address) list;
	struct id_map indexes; /* plus one */
};

static inline void address_cache_deinit(struct address_cache *cache)
{
	free(cache->list.items);
	id_map_deinit(&cache->indexes);
}

/* Valid until the next call. */
static inline struct cached_address *address_cache_find(struct address_cache *cache,
							const struct mappings *mappings,
							const struct code_address *at)
{
	struct id_key key = { (uint64_t)at->pid ^ (uint64_t)at->trace << 32, at->address };
	struct id_entry *entry = id_map_entry(&cache->indexes, key);
	if (unlikely(!entry->value)) {
		vector_push(&cache->list, (struct cached_address){ .from = 1, .until = 0 });
		id_map_set(&cache->indexes, entry, (uint32_t)cache->list.count);
	}
	struct cached_address *cached = &cache->list.items[entry->value - 1];
	if (unlikely(at->key < cached->from || at->key > cached->until ||
		     at->trace != cached->at.trace)) {
		*cached = (struct cached_address){ *at };
		cached->mapping = mappings_find(mappings, at, &cached->from, &cached->until);
	}
	return cached;
}

#endif
