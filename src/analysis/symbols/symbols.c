#include "symbols/symbols.h"

#include <assert.h>
#include <inttypes.h>

#include "base/interrupt.h"
#include "symbols/borrowed_maps.h"
#include "symbols/symbolizer.h"

/* Mappings */

/* Raise it whenever the same events would give an address another binary. */
#define MAPPINGS_VERSION 1

/* Puts in @ret where each dlopen()ed library starts: as its file says, or else as the trace. */
static struct error *find_first_addresses(struct symbolizer *symbolizer,
					  const struct mappings *mappings, uint64_t *ret)
{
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
		TRY(symbolizer_first_address(symbolizer, &mappings->binaries.items[binary],
					     &ret[i]));
	}
	return NULL;
}

static struct error *make_mappings(struct engine *engine, struct mappings *mappings, uint64_t *hash)
{
	const struct schedule *schedule = engine->schedule;
	AUTO_BUFFER bytes = { 0 };
	TRY(scan_loader_notes(engine, &bytes));
	AUTO(gaps) gaps = { 0 };
	vector_for_each(gap, &schedule->gaps.list)
		vector_push(&gaps.list, *gap);
	if (engine->options.maps)
		TRY(borrowed_maps_add(engine->options.maps, schedule, &bytes, &gaps));
	*hash = hash_u64(text_hash(text_in(&bytes)), MAPPINGS_VERSION);
	vector_for_each(gap, &gaps.list)
		*hash = hash_bytes(*hash, gap, sizeof(*gap));
	struct varint_reader notes = varint_reader(bytes.data, bytes.length);
	mappings_init(mappings, schedule, &gaps, notes, NULL);

	/* What they owe to files is in the hash too, since those change behind the index's back. */
	size_t count = mappings->dlopens.count;
	AUTO_POINTER(uint64_t) first_addresses = xcalloc(count, sizeof(*first_addresses));
	TRY(find_first_addresses(engine->options.symbolizer, mappings, first_addresses));
	bool any_differs = false;
	for (size_t i = 0; i < count; i++)
		any_differs |= first_addresses[i] != 0;
	if (any_differs) {
		*hash = hash_bytes(*hash, first_addresses, count * sizeof(uint64_t));
		mappings_deinit(mappings);
		mappings_init(mappings, schedule, &gaps, notes, first_addresses);
	}
	return NULL;
}

static void destroy_mappings(void *facts)
{
	mappings_deinit(facts);
	free(facts);
}

static struct error *load_mappings(struct engine *engine, void **facts, uint64_t *hash)
{
	*facts = xcalloc(1, sizeof(struct mappings));
	struct error *err = make_mappings(engine, *facts, hash);
	if (err)
		destroy_mappings(*facts);
	return err;
}

const struct prescan mappings_prescan = { load_mappings, destroy_mappings };

/* Symbols */

struct symbols {
	const struct mappings *mappings;
	VECTOR(const struct symbol *) list;
	struct id_map indexes; /* by offset_key(), plus one */
	uint64_t hash;
};

void symbols_destroy(void *facts)
{
	struct symbols *symbols = facts;
	id_map_deinit(&symbols->indexes);
	free(symbols->list.items);
	free(symbols);
}

static void add_symbol(struct symbols *symbols, struct id_key key, const struct symbol *symbol)
{
	vector_push(&symbols->list, symbol);
	id_map_set(&symbols->indexes, id_map_entry(&symbols->indexes, key),
		   (uint32_t)symbols->list.count);
	symbols->hash = hash_u64(symbols->hash, text_hash(symbol->name));
	symbols->hash = hash_u64(symbols->hash, text_hash(symbol->source));
}

/* Of @count offsets of one kind in one binary. */
static struct error *resolve(struct symbols *symbols, struct symbolizer *symbolizer,
			     const struct id_key *keys, size_t count)
{
	TRY(interrupt_check());
	size_t binary = keys->scope / ADDRESS_KIND_COUNT;
	assert(binary < symbols->mappings->binaries.count);
	AUTO_POINTER(uint64_t) offsets = xcalloc(count, sizeof(*offsets));
	for (size_t i = 0; i < count; i++)
		offsets[i] = keys[i].id;
	AUTO_POINTER(const struct symbol *) found = xcalloc(count, sizeof(const struct symbol *));
	TRY(symbolizer_resolve(symbolizer, &symbols->mappings->binaries.items[binary],
			       keys->scope % ADDRESS_KIND_COUNT, offsets, count, found));
	for (size_t i = 0; i < count; i++)
		add_symbol(symbols, keys[i], found[i]);
	return NULL;
}

static int compare_offsets(const void *left, const void *right)
{
	const struct id_key *a = left, *b = right;
	return a->scope != b->scope ? COMPARE(a->scope, b->scope) : COMPARE(a->id, b->id);
}

struct error *symbols_resolve(struct engine *engine, const struct mappings *mappings,
			      struct address_keys *offsets, struct symbols **ret)
{
	struct symbols *symbols = xmalloc(sizeof(*symbols));
	*symbols = (struct symbols){ mappings };
	vector_sort(&offsets->list, compare_offsets);
	const struct id_key *all = offsets->list.items;
	struct error *err = NULL;
	for (size_t first = 0, end; !err && first < offsets->list.count; first = end) {
		end = PARTITION_POINT(i, first, offsets->list.count,
				      all[i].scope == all[first].scope);
		err = resolve(symbols, engine->options.symbolizer, all + first, end - first);
	}
	if (err)
		symbols_destroy(symbols);
	else
		*ret = symbols;
	return err;
}

const struct symbol *symbols_find(const struct symbols *symbols, struct id_key offset)
{
	uint32_t index = id_map_get(&symbols->indexes, offset);
	return index ? symbols->list.items[index - 1] : NULL;
}

struct error *symbols_load(struct engine *engine, const struct address_use *use, void **facts,
			   uint64_t *hash)
{
	const void *mappings;
	uint64_t mappings_hash;
	TRY(engine_prescan(engine, &mappings_prescan, &mappings, &mappings_hash));
	AUTO(address_keys) offsets = { 0 };
	TRY(scan_addresses(engine, &(struct address_scan){ use, mappings, mappings_hash },
			   &offsets));
	struct symbols *symbols;
	TRY(symbols_resolve(engine, mappings, &offsets, &symbols));
	*facts = symbols;
	*hash = hash_u64(mappings_hash, symbols->hash);
	return NULL;
}

/* An exit without its entry is named too, as unfinished. */
static struct error *load_called(struct engine *engine, void **facts, uint64_t *hash)
{
	static const struct address_use calls = { "calls",
						  &tracer_vocabulary,
						  BIT(EVENT_CALL_ENTRY) | BIT(EVENT_CALL_EXIT),
						  { { ARG_NUMBER, ADDRESS_OF_FUNCTION } } };
	return symbols_load(engine, &calls, facts, hash);
}

const struct prescan symbols_prescan = SYMBOLS_PRESCAN(load_called);

/* Lookups */

void symbol_cache_deinit(void *cache)
{
	struct symbol_cache *own = cache;
	for (size_t kind = 0; kind < ADDRESS_KIND_COUNT; kind++)
		address_cache_deinit(&own->addresses[kind]);
	arena_deinit(&own->arena);
}

static const struct symbol *bare_address(struct arena *arena, uint64_t address)
{
	struct symbol *symbol = ARENA_NEW(arena, struct symbol, 1);
	symbol->name = text_of(arena_printf(arena, "0x%" PRIx64, address));
	return symbol;
}

const struct symbol *run_symbol_of(struct run *run, const struct prescan *prescan,
				   enum address_kind kind, const struct code_address *at)
{
	void *own;
	const struct symbols *symbols = run_facts(run, prescan, &own);
	struct symbol_cache *cache = own;
	struct cached_address *cached =
		address_cache_find(&cache->addresses[kind], symbols->mappings, at);
	if (likely(cached->symbol))
		return cached->symbol;
	if (cached->mapping)
		cached->symbol =
			symbols_find(symbols, offset_key(cached->mapping, kind, at->address));
	if (!cached->symbol || !cached->symbol->name.length)
		cached->symbol = bare_address(&cache->arena, at->address);
	return cached->symbol;
}
