#include "symbols/symbols.h"

#include <assert.h>
#include <inttypes.h>

#include "base/interrupt.h"
#include "symbols/symbols_scan.h"

struct symbols {
	const struct schedule *schedule;
	struct symbolizer *symbolizer;

	pthread_mutex_t mutex; /* held while they are being loaded */
	atomic_bool loaded;
	/* The rest is valid once they are. */
	struct mappings mappings;
	VECTOR(const struct symbol *) list;
	struct id_map indexes; /* by binary and offset, plus one */
	uint64_t key;
};

struct symbols *symbols_create(const struct schedule *schedule, struct symbolizer *symbolizer)
{
	struct symbols *symbols = xcalloc(1, sizeof(*symbols));
	symbols->schedule = schedule;
	symbols->symbolizer = symbolizer;
	pthread_mutex_init(&symbols->mutex, NULL);
	return symbols;
}

static void clear(struct symbols *symbols)
{
	mappings_deinit(&symbols->mappings);
	id_map_deinit(&symbols->indexes);
	symbols->list.count = 0;
	symbols->key = record_hash(RECORD_MAPPINGS, 0);
}

void symbols_destroy(struct symbols *symbols)
{
	if (!symbols)
		return;
	clear(symbols);
	free(symbols->list.items);
	pthread_mutex_destroy(&symbols->mutex);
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

/* Adds to the key what the mappings owe to files, which change behind the index's back. */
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
		symbols->key = hash_bytes(symbols->key, first_addresses, count * sizeof(uint64_t));
		mappings_deinit(&symbols->mappings);
		mappings_init(&symbols->mappings, symbols->schedule, notes, first_addresses);
	}
	return NULL;
}

/*
 * The record is the loader notes, the key of the mappings, and the offsets that are called in
 * those. Makes the mappings too.
 */
static struct error *obtain_record(struct symbols *symbols, struct buffer *ret)
{
	const struct schedule *schedule = symbols->schedule;
	struct trace_index *trace_index = schedule->selection->trace_index;
	bool is_stored = trace_index_get_record(trace_index, RECORD_MAPPINGS, schedule->key, ret);
	if (!is_stored) {
		AUTO_BUFFER notes = { 0 };
		TRY(scan_loader_notes(schedule, &notes));
		ret->length = 0;
		varint_put_bytes(ret, notes.data, notes.length);
	}
	struct varint_reader in = varint_reader(ret->data, ret->length);
	TRY(make_mappings(symbols, varint_get_bytes(&in)));
	size_t notes_end = ret->length - (size_t)(in.end - in.at);
	if (is_stored && varint_get(&in) == symbols->key)
		return NULL;
	ret->length = notes_end;
	varint_put(ret, symbols->key);
	TRY(scan_called_offsets(schedule, &symbols->mappings, ret));
	trace_index_put_record(trace_index, RECORD_MAPPINGS, schedule->key, ret);
	trace_index_save_soon(trace_index);
	return NULL;
}

static void add_symbol(struct symbols *symbols, struct id_key key, const struct symbol *symbol)
{
	vector_push(&symbols->list, symbol);
	id_map_set(&symbols->indexes, id_map_entry(&symbols->indexes, key),
		   (uint32_t)symbols->list.count);
	symbols->key = hash_bytes(symbols->key, symbol->name.bytes, symbol->name.length);
	symbols->key = hash_string(symbols->key, symbol->source.bytes ? symbol->source.bytes : "");
}

static struct error *resolve_binary(struct symbols *symbols, struct varint_reader *in)
{
	TRY(interrupt_check());
	uint64_t binary = varint_get(in), count = varint_get(in);
	assert(binary < symbols->mappings.binaries.count);
	AUTO_POINTER(uint64_t) offsets = xcalloc(count, sizeof(*offsets));
	for (size_t i = 0; i < count; i++)
		offsets[i] = varint_get(in);
	AUTO_POINTER(const struct symbol *) found = xcalloc(count, sizeof(const struct symbol *));
	TRY(symbolizer_resolve(symbols->symbolizer, &symbols->mappings.binaries.items[binary],
			       offsets, count, found));
	for (size_t i = 0; i < count; i++)
		add_symbol(symbols, (struct id_key){ binary, offsets[i] }, found[i]);
	return NULL;
}

struct error *symbols_load(struct symbols *symbols)
{
	if (symbols->loaded)
		return NULL;
	SCOPED_LONG_LOCK(&symbols->mutex);
	if (symbols->loaded)
		return NULL;
	clear(symbols);
	AUTO_BUFFER record = { 0 };
	TRY(obtain_record(symbols, &record));
	struct varint_reader in = varint_reader(record.data, record.length);
	varint_get_bytes(&in);
	for (varint_get(&in); varint_more(&in);)
		TRY(resolve_binary(symbols, &in));
	symbols->loaded = true;
	return NULL;
}

uint64_t symbols_key(const struct symbols *symbols)
{
	assert(symbols->loaded);
	return symbols->key;
}

void symbol_cache_deinit(struct symbol_cache *cache)
{
	address_cache_deinit(&cache->addresses);
	arena_deinit(&cache->arena);
}

static const struct symbol *bare_address(struct arena *arena, uint64_t address)
{
	struct symbol *symbol = ARENA_NEW(arena, struct symbol, 1);
	symbol->name = text_of(arena_printf(arena, "0x%" PRIx64, address));
	return symbol;
}

const struct symbol *symbols_find(const struct symbols *symbols, struct symbol_cache *cache,
				  const struct code_address *at)
{
	struct cached_address *cached =
		address_cache_find(&cache->addresses, &symbols->mappings, at);
	if (likely(cached->symbol))
		return cached->symbol;
	uint32_t index = cached->mapping ? id_map_get(&symbols->indexes, called_offset(cached)) : 0;
	cached->symbol =
		index ? symbols->list.items[index - 1] : bare_address(&cache->arena, at->address);
	return cached->symbol;
}
