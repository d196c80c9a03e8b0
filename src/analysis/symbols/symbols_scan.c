#include "symbols/symbols_scan.h"

#include <errno.h>

#include "base/limits.h"
#include "engine/reducer.h"
#include "symbols/address_cache.h"
#include "symbols/loader_events.h"

#define CALLS (BIT(EVENT_CALL_ENTRY) | BIT(EVENT_CALL_EXIT))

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
	static const struct reducer reducer = { "loader notes",	      1,
						sizeof(struct notes), .add_chapter = add_notes,
						save_notes,	      merge_notes,
						deinit_notes };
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

/* Offsets */

struct offsets {
	struct sum sum;
	struct code_offsets all;
	struct id_map known; /* a set of the same */
};

static struct offsets *offsets_of(struct sum *sum)
{
	return CONTAINER_OF(sum, struct offsets, sum);
}

static void add_offset(struct offsets *offsets, struct id_key offset)
{
	struct id_entry *entry = id_map_entry(&offsets->known, offset);
	if (!entry->value)
		vector_push(&offsets->all.list, offset);
	id_map_set(&offsets->known, entry, true);
}

/* An exit without its entry is named too, as unfinished. */
static void add_offsets(struct sum *sum, const struct attribution *chapter)
{
	static const struct symbol added;
	const struct schedule *schedule = chapter->schedule;
	AUTO(address_cache) cache = { 0 };
	vector_for_each(event, &chapter->events.list) {
		if (!(BIT(event->action) & CALLS))
			continue;
		const struct class_meaning *meaning = &schedule->meanings->classes[event->class];
		const struct code_address at = {
			meaning->trace, loader_process_of(&schedule->threads, event),
			(uint64_t)field_integer(event, meaning->bound->fields[ARG_NUMBER]),
			event->key
		};
		struct cached_address *cached =
			address_cache_find(&cache, sum->reduction->settings, &at);
		if (unlikely(!cached->symbol && cached->mapping)) {
			cached->symbol = &added;
			add_offset(offsets_of(sum), called_offset(cached));
		}
	}
}

static void save_offsets(struct sum *sum, struct buffer *out)
{
	vector_for_each(offset, &offsets_of(sum)->all.list) {
		varint_put(out, offset->scope);
		varint_put(out, offset->id);
	}
}

static void merge_offsets(struct sum *sum, struct varint_reader in)
{
	while (varint_more(&in)) {
		uint64_t binary = varint_get(&in);
		add_offset(offsets_of(sum), (struct id_key){ binary, varint_get(&in) });
	}
	if (offsets_of(sum)->known.count > LIMIT_FUNCTIONS)
		sum->error = error_create(EFBIG, "more than the limit of %u functions are called",
					  LIMIT_FUNCTIONS);
}

static void deinit_offsets(struct sum *sum)
{
	code_offsets_deinit(&offsets_of(sum)->all);
	id_map_deinit(&offsets_of(sum)->known);
}

static int compare_offsets(const void *left, const void *right)
{
	const struct id_key *a = left, *b = right;
	return a->scope != b->scope ? COMPARE(a->scope, b->scope) : COMPARE(a->id, b->id);
}

struct error *scan_called_offsets(struct engine *engine, const struct mappings *mappings,
				  uint64_t hash, struct code_offsets *ret)
{
	static const struct reducer reducer = { "called offsets",	1,
						sizeof(struct offsets), .add_chapter = add_offsets,
						save_offsets,		merge_offsets,
						deinit_offsets };
	if (!mappings->list.count)
		return NULL;
	AUTO(plan) plan;
	TRY(plan_init(&plan, engine, NULL, 0));
	AUTO_POINTER(bool) wanted = meanings_classes(engine->meanings, CALLS);
	plan_want(&plan, wanted);
	struct offsets offsets = { 0 };
	struct error *err = reduce(
		&(struct reduction){ &reducer, &plan, &SCOPE_ALL, mappings, hash }, &offsets.sum);
	id_map_deinit(&offsets.known);
	*ret = offsets.all;
	vector_sort(&ret->list, compare_offsets);
	return err;
}
