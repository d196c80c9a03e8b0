#include "system/disk_names.h"

#include <inttypes.h>

#include "engine/reducer.h"
#include "meanings/block_events.h"

struct disk_names {
	struct sum sum;
	struct buffer notes; /* a trace, a device and a name for each event */
	struct id_map indexes; /* by trace and device, plus one */
	VECTOR(struct text) names; /* in @notes */
};

static struct buffer *notes_of(struct sum *sum)
{
	return &CONTAINER_OF(sum, struct disk_names, sum)->notes;
}

static void add_chapter(struct sum *sum, const struct attribution *chapter)
{
	const struct bound_meaning *const *by_class = sum->reduction->settings;
	vector_for_each(event, &chapter->events.list) {
		const struct bound_meaning *own = by_class[event->class];
		if (own->action != BLOCK_DISK_NAME || event->flags & EVENT_IS_DEATH)
			continue;
		struct text name = field_text(event, own->fields[BLOCK_NAME]);
		varint_put(notes_of(sum), chapter->schedule->meanings->classes[event->class].trace);
		varint_put(notes_of(sum),
			   (uint32_t)field_integer(event, own->fields[BLOCK_DEVICE]));
		text_put(notes_of(sum), name);
	}
}

static void save(struct sum *sum, struct buffer *out)
{
	buffer_append(out, notes_of(sum)->data, notes_of(sum)->length);
}

static void merge(struct sum *sum, struct varint_reader in)
{
	buffer_append(notes_of(sum), in.at, (size_t)(in.end - in.at));
}

static void deinit(struct sum *sum)
{
	buffer_deinit(notes_of(sum));
}

static struct error *scan(struct engine *engine, struct disk_names *ret)
{
	static const struct reducer reducer = {
		.name = "disk names",
		.version = 1,
		.size = sizeof(struct disk_names),
		.add_chapter = add_chapter,
		.save = save,
		.merge = merge,
		.deinit = deinit,
	};
	const struct catalog *catalog = engine->meanings->catalog;
	const uint64_t *counts = engine->schedule->selection->table_counts;
	AUTO(arena) arena = { 0 };
	const struct bound_meaning **by_class =
		ARENA_NEW(&arena, const struct bound_meaning *, catalog->class_count);
	bool *wanted = ARENA_NEW(&arena, bool, catalog->class_count), has_any = false;
	for (size_t i = 0; i < catalog->class_count; i++) {
		const struct catalog_class *class = &catalog->classes[i];
		by_class[i] = vocabulary_bind(&block_vocabulary, catalog, class, &arena);
		wanted[i] = by_class[i]->action == BLOCK_DISK_NAME;
		has_any |= wanted[i] && counts[class->table->index];
	}
	if (!has_any)
		return NULL;
	AUTO(plan) plan;
	TRY(plan_init(&plan, engine, NULL, 0));
	plan_want(&plan, wanted);
	return reduce(&(struct reduction){ &reducer, &plan, &SCOPE_ALL, (const void *)by_class },
		      &ret->sum);
}

static void index_names(struct disk_names *disks)
{
	struct varint_reader in = varint_reader(disks->notes.data, disks->notes.length);
	while (varint_more(&in)) {
		uint64_t trace = varint_get(&in);
		struct id_entry *entry =
			id_map_entry(&disks->indexes, (struct id_key){ trace, varint_get(&in) });
		struct text name = text_get(&in);
		if (!entry->value) {
			vector_push(&disks->names, name);
			id_map_set(&disks->indexes, entry, (uint32_t)disks->names.count);
		} else if (!text_equals(disks->names.items[entry->value - 1], name)) {
			disks->names.items[entry->value - 1].length = 0;
		}
	}
}

static void destroy(void *facts)
{
	struct disk_names *disks = facts;
	deinit(&disks->sum);
	id_map_deinit(&disks->indexes);
	free(disks->names.items);
	free(disks);
}

static struct error *load(struct engine *engine, void **facts, uint64_t *hash)
{
	struct disk_names *disks = xcalloc(1, sizeof(*disks));
	struct error *err = scan(engine, disks);
	if (err) {
		destroy(disks);
		return err;
	}
	index_names(disks);
	*facts = disks;
	*hash = text_hash(text_in(&disks->notes));
	return NULL;
}

const struct prescan disk_names_prescan = { load, destroy };

struct text disk_name(struct run *run, uint32_t trace, uint32_t device)
{
	const struct disk_names *disks = run_facts(run, &disk_names_prescan, NULL);
	uint32_t index = id_map_get(&disks->indexes, (struct id_key){ trace, device });
	if (index && disks->names.items[index - 1].length)
		return disks->names.items[index - 1];
	return run_printf(run, "%" PRIu32 ":%" PRIu32, device_major(device), device_minor(device));
}
