#include "symbols/symbols.h"

#include <assert.h>
#include <inttypes.h>

#include "base/interrupt.h"
#include "symbols/symbolizer.h"
#include "symbols/symbols_scan.h"

struct symbols {
	const struct schedule *schedule;
	struct symbolizer *symbolizer;
	struct mappings mappings;
	VECTOR(const struct symbol *) list;
	struct id_map indexes; /* by binary and offset, plus one */
	uint64_t hash;
};

static void destroy(void *facts)
{
	struct symbols *symbols = facts;
	mappings_deinit(&symbols->mappings);
	id_map_deinit(&symbols->indexes);
	free(symbols->list.items);
	free(symbols);
}

/* Puts in @ret where each dlopen()ed library starts: as its file says, or else as the trace does.
 */
static struct error *find_first_addresses(struct symbols *symbols, uint64_t *ret)
{
	const struct mappings *mappings = &symbols->mappings;
	AUTO_POINTER(uint64_t) by_binary = xcalloc(mappings->binaries.count, sizeof(*by_binary));
	for (size_t i = 0; i < mappings->binaries.count; i++)
		by_binary[i] = ADDRESS_UNKNOWN;
	vector_for_each(call, &mappings->dlopens) {
		if (call->first_address != ADDRESS_UNKNOWN)
			by_binary[call->binary] = call->first_address;
	}
	for (size_t i = 0; i < mappings->dlopens.count; i++) {
		uint32_t binary = mappings->dlopens.items[i].binary;
		ret[i] = by_binary[binary];
		TRY(symbolizer_first_address(symbols->symbolizer, &mappings->binaries.items[binary],
					     &ret[i]));
	}
	return NULL;
}

/* Adds to the hash what the mappings owe to files, which change behind the index's back. */
static struct error *make_mappings(struct symbols *symbols, struct varint_reader notes)
{
	mappings_init(&symbols->mappings, symbols->schedule, notes, NULL);
	size_t count = symbols->mappings.dlopens.count;
	AUTO_POINTER(uint64_t) first_addresses = xcalloc(count, sizeof(*first_addresses));
	TRY(find_first_addresses(symbols, first_addresses));
	bool any_differs = false;
	for (size_t i = 0; i < count; i++)
		any_differs |= first_addresses[i] != 0;
	if (any_differs) {
		symbols->hash =
			hash_bytes(symbols->hash, first_addresses, count * sizeof(uint64_t));
		mappings_deinit(&symbols->mappings);
		mappings_init(&symbols->mappings, symbols->schedule, notes, first_addresses);
	}
	return NULL;
}

static void add_symbol(struct symbols *symbols, struct id_key key, const struct symbol *symbol)
{
	vector_push(&symbols->list, symbol);
	id_map_set(&symbols->indexes, id_map_entry(&symbols->indexes, key),
		   (uint32_t)symbols->list.count);
	symbols->hash = hash_bytes(symbols->hash, symbol->name.bytes, symbol->name.length);
	symbols->hash =
		hash_string(symbols->hash, symbol->source.bytes ? symbol->source.bytes : "");
}

/* Of @count offsets in one binary. */
static struct error *resolve(struct symbols *symbols, const struct id_key *keys, size_t count)
{
	TRY(interrupt_check());
	assert(keys->scope < symbols->mappings.binaries.count);
	AUTO_POINTER(uint64_t) offsets = xcalloc(count, sizeof(*offsets));
	for (size_t i = 0; i < count; i++)
		offsets[i] = keys[i].id;
	AUTO_POINTER(const struct symbol *) found = xcalloc(count, sizeof(const struct symbol *));
	TRY(symbolizer_resolve(symbols->symbolizer, &symbols->mappings.binaries.items[keys->scope],
			       offsets, count, found));
	for (size_t i = 0; i < count; i++)
		add_symbol(symbols, keys[i], found[i]);
	return NULL;
}

static struct error *find_symbols(struct symbols *symbols, struct engine *engine)
{
	AUTO_BUFFER notes = { 0 };
	TRY(scan_loader_notes(engine, &notes));
	symbols->hash = text_hash(text_in(&notes));
	vector_for_each(gap, &engine->schedule->gaps.list)
		symbols->hash = hash_bytes(symbols->hash, gap, sizeof(*gap));
	TRY(make_mappings(symbols, varint_reader(notes.data, notes.length)));
	AUTO(code_offsets) offsets = { 0 };
	TRY(scan_called_offsets(engine, &symbols->mappings, symbols->hash, &offsets));
	const struct id_key *all = offsets.list.items;
	for (size_t first = 0, end; first < offsets.list.count; first = end) {
		end = PARTITION_POINT(i, first, offsets.list.count,
				      all[i].scope == all[first].scope);
		TRY(resolve(symbols, all + first, end - first));
	}
	return NULL;
}

static struct error *load(struct engine *engine, void **facts, uint64_t *hash)
{
	struct symbols *symbols = xmalloc(sizeof(*symbols));
	*symbols = (struct symbols){ engine->schedule, engine->options.symbolizer };
	struct error *err = find_symbols(symbols, engine);
	*facts = symbols;
	*hash = symbols->hash;
	if (err)
		destroy(symbols);
	return err;
}

/* Spares a run's lookups the search. */
struct symbol_cache {
	struct address_cache addresses;
	struct arena arena;
};

static void cache_deinit(void *arg)
{
	struct symbol_cache *cache = arg;
	address_cache_deinit(&cache->addresses);
	arena_deinit(&cache->arena);
}

const struct prescan symbols_prescan = { load, destroy, sizeof(struct symbol_cache), cache_deinit };

static const struct symbol *bare_address(struct arena *arena, uint64_t address)
{
	struct symbol *symbol = ARENA_NEW(arena, struct symbol, 1);
	symbol->name = text_of(arena_printf(arena, "0x%" PRIx64, address));
	return symbol;
}

const struct symbol *run_symbol(struct run *run, const struct code_address *at)
{
	void *own;
	const struct symbols *symbols = run_facts(run, &symbols_prescan, &own);
	struct symbol_cache *cache = own;
	struct cached_address *cached =
		address_cache_find(&cache->addresses, &symbols->mappings, at);
	if (likely(cached->symbol))
		return cached->symbol;
	uint32_t index = cached->mapping ? id_map_get(&symbols->indexes, called_offset(cached)) : 0;
	cached->symbol =
		index ? symbols->list.items[index - 1] : bare_address(&cache->arena, at->address);
	return cached->symbol;
}
