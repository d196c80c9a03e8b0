#include "symbols/symbols_scan.h"

#include <errno.h>

#include "base/limits.h"
#include "engine/reducer.h"
#include "symbols/address_cache.h"
#include "symbols/loader_events.h"
#include "symbols/symbolizer.h"

/* Loader notes */

struct notes {
	struct sum sum;
	struct buffer bytes;
};

static struct buffer *notes_of(struct sum *sum)
{
	return &CONTAINER_OF(sum, struct notes, sum)->bytes;
}

static void add_notes(struct sum *sum, const struct attribution *chapter)
{
	const struct loader_classes *classes = sum->reduction->settings;
	AUTO(event_finder) finder = { 0 };
	vector_for_each(index, &chapter->order) {
		const struct chapter_event *event = &chapter->events.list.items[*index];
		if (!(event->flags & (EVENT_IS_DEATH | EVENT_IS_VOID)) &&
		    classes->wanted[event->class])
			loader_note_encode(classes, &chapter->schedule->threads, event,
					   event_finder_take(&finder, event, FOUND_FIRST),
					   notes_of(sum));
	}
}

static void save_notes(struct sum *sum, struct buffer *out)
{
	buffer_append(out, notes_of(sum)->data, notes_of(sum)->length);
}

static void merge_notes(struct sum *sum, struct varint_reader in)
{
	buffer_append(notes_of(sum), in.at, (size_t)(in.end - in.at));
	if (notes_of(sum)->length > LIMIT_LOADER_BYTES)
		sum->error = error_create(
			EFBIG, "the events that tell what is mapped pass the limit of %u MiB",
			LIMIT_LOADER_BYTES >> 20);
}

static void deinit_notes(struct sum *sum)
{
	buffer_deinit(notes_of(sum));
}

struct error *scan_loader_notes(struct engine *engine, struct buffer *out)
{
	static const struct reducer reducer = {
		.name = "loader notes",
		.version = 1,
		.size = sizeof(struct notes),
		.add_chapter = add_notes,
		.save = save_notes,
		.merge = merge_notes,
		.deinit = deinit_notes,
	};
	AUTO(loader_classes) classes;
	loader_classes_init(&classes, engine->meanings, engine->meanings->catalog);
	if (!classes.has_any)
		return NULL;
	AUTO(plan) plan;
	TRY(plan_init(&plan, engine, NULL, 0));
	plan_want(&plan, classes.wanted);
	struct notes notes = { .bytes = *out };
	struct error *err =
		reduce(&(struct reduction){ &reducer, &plan, &SCOPE_ALL, &classes }, &notes.sum);
	*out = notes.bytes;
	return err;
}

/* Addresses */

void address_keys_add(struct address_keys *keys, struct id_key key)
{
	struct id_entry *entry = id_map_entry(&keys->known, key);
	if (!entry->value)
		vector_push(&keys->list, key);
	id_map_set(&keys->known, entry, true);
}

void address_keys_deinit(struct address_keys *keys)
{
	free(keys->list.items);
	id_map_deinit(&keys->known);
}

struct search {
	const struct address_scan *scan;
	struct address_fields fields;
};

struct found {
	struct sum sum;
	struct address_keys keys;
};

static struct address_keys *found_keys(struct sum *sum)
{
	return &CONTAINER_OF(sum, struct found, sum)->keys;
}

static NOINLINE void add_address(struct sum *sum, struct cached_address *cached,
				 enum address_kind kind)
{
	static const struct symbol added;
	const struct search *search = sum->reduction->settings;
	const struct binary_mapping *mapping = cached->mapping;
	uint64_t process = cached->at.pid == ID_NONE ? PROCESS_NONE : (uint64_t)cached->at.pid;
	cached->symbol = &added;
	if (search->scan->tells_processes)
		address_keys_add(
			found_keys(sum),
			(struct id_key){ process << 32 | (mapping ? mapping->first + 1 : 0),
					 cached->at.address });
	else if (mapping)
		address_keys_add(found_keys(sum), offset_key(mapping, kind, cached->at.address));
}

static void add_field(struct sum *sum, const struct attribution *chapter, size_t which)
{
	const struct search *search = sum->reduction->settings;
	const struct schedule *schedule = chapter->schedule;
	AUTO(address_cache) cache = { 0 };
	vector_for_each(event, &chapter->events.list) {
		const struct field_class *field =
			event->flags & EVENT_IS_DEATH
				? NULL
				: search->fields.by_class[event->class][which];
		if (!field)
			continue;
		const struct code_address at = { schedule->meanings->classes[event->class].trace,
						 loader_process_of(&schedule->threads, event),
						 (uint64_t)field_integer(event, field),
						 event->key };
		struct cached_address *cached =
			address_cache_find(&cache, search->scan->mappings, &at);
		if (unlikely(!cached->symbol))
			add_address(sum, cached, search->scan->use->fields[which].kind);
	}
}

static void add_addresses(struct sum *sum, const struct attribution *chapter)
{
	const struct search *search = sum->reduction->settings;
	for (size_t i = 0; i < MOST_ADDRESS_FIELDS && search->scan->use->fields[i].kind; i++)
		add_field(sum, chapter, i);
}

static void save_addresses(struct sum *sum, struct buffer *out)
{
	vector_for_each(key, &found_keys(sum)->list) {
		varint_put(out, key->scope);
		varint_put(out, key->id);
	}
}

static void merge_addresses(struct sum *sum, struct varint_reader in)
{
	while (varint_more(&in)) {
		uint64_t scope = varint_get(&in);
		address_keys_add(found_keys(sum), (struct id_key){ scope, varint_get(&in) });
	}
	if (found_keys(sum)->list.count > LIMIT_FUNCTIONS)
		sum->error = error_create(
			EFBIG, "more than the limit of %u functions or addresses need names",
			LIMIT_FUNCTIONS);
}

static void deinit_addresses(struct sum *sum)
{
	address_keys_deinit(found_keys(sum));
}

static void log_missing_dump(struct engine *engine, const struct trace *trace, size_t others)
{
	AUTO_FREE char *more = others ? xasprintf(" and %zu more", others) : xstrdup("");
	AUTO_FREE char *message = xasprintf(
		"%s%s%saddresses have no names, since the trace lacks the state dump; %s",
		trace->name, more, *trace->name ? ": " : "",
		engine->options.maps ? "that of maps= is of another host, boot or process"
				     : "for a snapshot, a later chunk or a cut, take it from an "
				       "earlier part with -o maps=TRACE, and otherwise enable "
				       "lttng_ust_statedump:*");
	symbolizer_complain(engine->options.symbolizer, message);
}

static void log_missing_dumps(struct engine *engine, const struct search *search)
{
	const struct meanings *meanings = engine->meanings;
	const uint64_t *counts = engine->schedule->selection->table_counts;
	uint32_t first = 0, last = 0;
	size_t count = 0;
	for (size_t i = 0; i < meanings->class_count; i++) {
		uint32_t trace = meanings->classes[i].trace;
		const struct trace_processes *told = &search->scan->mappings->traces[trace];
		if (search->fields.wanted[i] && !(told->has_known | told->has_unknown) &&
		    trace_is_user_space(&meanings->traces[trace]) &&
		    counts[meanings->catalog->classes[i].table->index]) {
			first = count ? first : trace;
			count += !count || trace != last;
			last = trace;
		}
	}
	if (count)
		log_missing_dump(engine, meanings->traces[first].trace, count - 1);
}

static void search_deinit(struct search *search)
{
	address_fields_deinit(&search->fields);
}

struct error *scan_addresses(struct engine *engine, const struct address_scan *scan,
			     struct address_keys *ret)
{
	static const struct reducer reducer = {
		.name = "addresses",
		.version = 1,
		.size = sizeof(struct found),
		.add_chapter = add_addresses,
		.save = save_addresses,
		.merge = merge_addresses,
		.deinit = deinit_addresses,
	};
	AUTO(search) search = { scan };
	address_fields_init(&search.fields, scan->use, engine->meanings);
	log_missing_dumps(engine, &search);
	if (!search.fields.has_any || !(scan->mappings->list.count || scan->tells_processes))
		return NULL;
	AUTO(plan) plan;
	TRY(plan_init(&plan, engine, NULL, 0));
	plan_want(&plan, search.fields.wanted);
	struct found found = { 0 };
	uint64_t hash = hash_string(scan->mappings_hash, scan->use->name);
	struct error *err = reduce(
		&(struct reduction){ &reducer, &plan, &SCOPE_ALL, &search, hash }, &found.sum);
	*ret = found.keys;
	return err;
}
