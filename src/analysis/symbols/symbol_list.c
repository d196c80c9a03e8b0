#include "symbols/symbol_list.h"

#include "rows/row_list.h"
#include "symbols/symbols.h"

enum { EVENT_WITH_ADDRESS = EVENT_FIRST_OWN };
enum { OWN_IP, OWN_CALL_SITE };

static const struct meaning meanings_of_addresses[] = {
	{ "*", EVENT_WITH_ADDRESS, { "ctx_ip", "call_site" } },
	{ NULL },
};

static const struct address_use use = {
	"code",
	&(const struct vocabulary){ meanings_of_addresses },
	BIT(EVENT_WITH_ADDRESS),
	{ { OWN_IP, ADDRESS_IN_CODE }, { OWN_CALL_SITE, ADDRESS_IN_CODE } },
	.is_in_user_space_only = true,
};

bool symbol_list_is_declared(const struct meanings *meanings)
{
	AUTO(address_fields) fields;
	address_fields_init(&fields, &use, meanings);
	return fields.has_any;
}

struct listed_address {
	int64_t pid; /* as its events have it */
	uint64_t address;
	struct id_key offset; /* all ones where nothing is mapped */
};

static const struct id_key unmapped = { UINT64_MAX, UINT64_MAX };

static int compare_addresses(const void *left, const void *right)
{
	const struct listed_address *a = left, *b = right;
	int order = COMPARE(a->pid, b->pid);
	order = order ? order : COMPARE(a->address, b->address);
	order = order ? order : COMPARE(a->offset.scope, b->offset.scope);
	return order ? order : COMPARE(a->offset.id, b->offset.id);
}

static struct listed_address address_of(const struct engine *engine,
					const struct mappings *mappings, struct id_key sighting)
{
	const struct process *process =
		&engine->schedule->threads.processes.items[sighting_process(sighting)];
	const struct binary_mapping *mapping = sighting_mapping(mappings, sighting);
	return (struct listed_address){ process->vpid ? process->vpid : process->pid, sighting.id,
					mapping ? offset_key(mapping, ADDRESS_IN_CODE, sighting.id)
						: unmapped };
}

static const struct row_column columns[] = {
	{ "pid", ROW_INT64 },
	{ "address", ROW_UINT64, .required = true },
	{ "name", ROW_TEXT },
	{ "offset", ROW_UINT64 },
	{ "source", ROW_TEXT },
	{ "binary", ROW_TEXT },
	{ NULL },
};

static void add_row(struct row_source *rows, const struct listed_address *own,
		    const struct symbol *symbol)
{
	static const struct symbol none;
	symbol = symbol ? symbol : &none;
	const struct datum row[] = {
		datum_id(own->pid),
		datum_unsigned(own->address),
		datum_text(symbol->name),
		symbol->is_in_table ? datum_unsigned(symbol->offset) : DATUM_NONE,
		datum_text(symbol->source),
		datum_text(symbol->binary),
	};
	row_list_add(rows, row);
}

struct error *symbol_list_rows(struct engine *engine, struct row_source **ret)
{
	struct address_scan scan = { &use, .tells_processes = true };
	const void *mappings;
	TRY(engine_prescan(engine, &mappings_prescan, &mappings, &scan.mappings_hash));
	scan.mappings = mappings;
	AUTO(address_keys) sightings = { 0 };
	TRY(scan_addresses(engine, &scan, &sightings));
	AUTO_VECTOR(struct listed_address) list = { 0 };
	AUTO(address_keys) offsets = { 0 };
	vector_for_each(sighting, &sightings.list) {
		vector_push(&list, address_of(engine, mappings, *sighting));
		if (sighting_mapping(mappings, *sighting))
			address_keys_add(&offsets, vector_last(&list)->offset);
	}
	struct symbols *symbols;
	TRY(symbols_resolve(engine, mappings, &offsets, &symbols));
	vector_sort(&list, compare_addresses);
	*ret = row_list_create(schedule_index(engine->schedule), columns);
	vector_for_each(own, &list) {
		if (own == list.items || compare_addresses(own - 1, own))
			add_row(*ret, own, symbols_find(symbols, own->offset));
	}
	symbols_destroy(symbols);
	return NULL;
}
