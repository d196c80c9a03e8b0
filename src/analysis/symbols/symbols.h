/*
 * The symbols of all functions that a trace set calls. Two passes find what each process had
 * mapped and then which offsets of those binaries are called, and the index keeps both. Loading
 * resolves them all at once, so no file stays open, and only binaries with calls are read
 * beyond their headers. Thread-safe.
 */
#ifndef CTFFS_SYMBOLS_SYMBOLS_H
#define CTFFS_SYMBOLS_SYMBOLS_H

#include "symbols/address_cache.h"
#include "symbols/symbolizer.h"
#include "threads/schedule.h"

struct symbols;

/* Both must outlive them. Decodes nothing. */
struct symbols *symbols_create(const struct schedule *schedule, struct symbolizer *symbolizer);
void symbols_destroy(struct symbols *symbols);

/* Once the schedule is loaded, and before the rest. It can be interrupted. */
struct error *symbols_load(struct symbols *symbols);

/* A hash of all that the binaries and their debug files have said. */
uint64_t symbols_key(const struct symbols *symbols);

/* Spares one thread's lookups the search. A zeroed one is empty. */
struct symbol_cache {
	struct address_cache addresses;
	struct arena arena;
};

void symbol_cache_deinit(struct symbol_cache *cache);

/* For the address of a call event. Where nothing is mapped, its name is that address. */
const struct symbol *symbols_find(const struct symbols *symbols, struct symbol_cache *cache,
				  const struct code_address *at);

#endif
