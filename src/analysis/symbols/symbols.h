/*
 * The symbols of the addresses in some fields. One pass finds what each process had mapped, another
 * which addresses occur, and the index keeps both. Loading resolves them all at once, so no file
 * stays open, and only binaries with such addresses are read beyond their headers.
 */
#ifndef CTFFS_SYMBOLS_SYMBOLS_H
#define CTFFS_SYMBOLS_SYMBOLS_H

#include "engine/run.h"
#include "symbols/address_cache.h"
#include "symbols/address_fields.h"
#include "symbols/loader_events.h"
#include "symbols/symbols_scan.h"

/* Its facts are a struct mappings. */
extern const struct prescan mappings_prescan;

/* Spares a run's lookups the search. */
struct symbol_cache {
	struct address_cache addresses[ADDRESS_KIND_COUNT];
	struct arena arena;
};

/* For SYMBOLS_PRESCAN(). */
struct error *symbols_load(struct engine *engine, const struct address_use *use, void **facts,
			   uint64_t *hash);
void symbols_destroy(void *facts);
void symbol_cache_deinit(void *cache);

/* @load calls symbols_load(). */
#define SYMBOLS_PRESCAN(load) \
	{ \
		load, symbols_destroy, sizeof(struct symbol_cache), symbol_cache_deinit \
	}

/* Of the functions that are called. */
extern const struct prescan symbols_prescan;

/*
 * For a tracker that has @prescan. Where nothing is mapped, its name is the address. It lasts as
 * long as the run.
 */
const struct symbol *run_symbol_of(struct run *run, const struct prescan *prescan,
				   enum address_kind kind, const struct code_address *at);

static inline const struct symbol *run_symbol(struct run *run, const struct code_address *at)
{
	return run_symbol_of(run, &symbols_prescan, ADDRESS_OF_FUNCTION, at);
}

/* Those of one use, by where they are. */
struct symbols;

/* Of @offsets, which it sorts; see offset_key(). It can be interrupted. */
struct error *symbols_resolve(struct engine *engine, const struct mappings *mappings,
			      struct address_keys *offsets, struct symbols **ret);

/* NULL unless it was resolved. */
const struct symbol *symbols_find(const struct symbols *symbols, struct id_key offset);

#endif
