#include "event/columns.h"

#include "base/map.h"
#include "base/utf8.h"

const char *const fixed_column_names[FIXED_COLUMN_COUNT] = { "time_ns", "rel_ns", "stream",
							     "event" };

static const char *claim(struct arena *arena, struct map *taken, const char *name)
{
	AUTO_BUFFER repaired = { 0 };
	utf8_put_repaired(&repaired, (const uint8_t *)name, strlen(name));
	AUTO_FREE char *unique = map_claim_name(taken, buffer_string(&repaired));
	return arena_strdup(arena, unique);
}

const struct field_class *field_unwrap(const struct field_class *class)
{
	while (class->type == FIELD_OPTIONAL)
		class = class->element;
	return class;
}

static const char *label_name(struct arena *arena, const struct key *key)
{
	if (!field_has_labels(field_unwrap(key->class)))
		return NULL;
	return arena_printf(arena, "%s_label", key->name);
}

struct keys keys_of(struct arena *arena, const struct field_class *const *structures, size_t count)
{
	struct keys keys = { 0 };
	AUTO_MAP taken = { 0 };
	AUTO_VECTOR(size_t) repeats = { 0 };
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; structures[i] && j < structures[i]->member_count; j++) {
			const struct member *member = &structures[i]->members[j];
			if (!field_is_shown(member->class))
				continue;
			struct key key = { member->class, member->name };
			if (map_has_name(&taken, key.name))
				vector_push(&repeats, keys.list.count);
			else
				key.name = claim(arena, &taken, key.name);
			vector_push(&keys.list, key);
		}
	}
	/* These come last, so that fields really called x_2 and x_label keep their names. */
	vector_for_each(i, &repeats)
		keys.list.items[*i].name = claim(arena, &taken, keys.list.items[*i].name);
	vector_for_each(key, &keys.list) {
		const char *name = label_name(arena, key);
		key->label_name = name ? claim(arena, &taken, name) : NULL;
	}
	return keys;
}

struct key key_of_option(struct arena *arena, const struct field_class *variant, size_t option)
{
	const struct member *member = &variant->members[option];
	struct key key = { member->class,
			   member->name ? member->name : arena_printf(arena, "%zu", option) };
	key.label_name = label_name(arena, &key);
	return key;
}

struct flattener {
	struct arena *arena;
	VECTOR(struct cell) cells;
	enum section section;
};

static void flatten(struct flattener *flattener, const struct field_class *const *structures,
		    size_t count, const char *prefix, const struct field_class *outer_guard)
{
	struct arena *arena = flattener->arena;
	AUTO(keys) keys = keys_of(arena, structures, count);
	vector_for_each(key, &keys.list) {
		struct cell cell = { key->class, outer_guard, .section = flattener->section };
		for (; cell.class->type == FIELD_OPTIONAL; cell.class = cell.class->element)
			cell.guard = cell.class;
		cell.path = *prefix ? arena_printf(arena, "%s%s", prefix, key->name) : key->name;
		if (cell.class->type == FIELD_STRUCT) {
			AUTO_FREE char *inner = xasprintf("%s.", cell.path);
			flatten(flattener, &cell.class, 1, inner, cell.guard);
			continue;
		}
		vector_push(&flattener->cells, cell);
		if (key->label_name) {
			cell.is_label = true;
			cell.path = arena_printf(arena, "%s%s", prefix, key->label_name);
			vector_push(&flattener->cells, cell);
		}
	}
}

struct cells cells_of(struct arena *arena, const struct event_class *event)
{
	struct scopes scopes = event_class_scopes(event);
	struct flattener flattener = { .arena = arena, .section = SECTION_PACKET };
	flatten(&flattener, &scopes.of[SCOPE_PACKET_CONTEXT], 1, "", NULL);
	flattener.section = SECTION_CONTEXT;
	flatten(&flattener, &scopes.of[SCOPE_BODY_FIRST], SCOPE_PAYLOAD - SCOPE_BODY_FIRST, "",
		NULL);
	flattener.section = SECTION_PAYLOAD;
	flatten(&flattener, &scopes.of[SCOPE_PAYLOAD], 1, "", NULL);
	struct cells cells = { vector_to_arena(&flattener.cells, arena), flattener.cells.count };
	free(flattener.cells.items);
	return cells;
}

static enum column_type cell_type(const struct cell *cell)
{
	const struct field_class *class = cell->class;
	if (cell->is_label)
		return COLUMN_TEXT;
	switch (class->type) {
	case FIELD_BOOL:
		return COLUMN_BOOL;
	case FIELD_FLOAT:
		return class->bits == 64 ? COLUMN_DOUBLE : COLUMN_FLOAT;
	case FIELD_STRING:
		return COLUMN_TEXT;
	case FIELD_BLOB:
		return COLUMN_HEX;
	case FIELD_ARRAY:
	case FIELD_VARIANT:
		return COLUMN_JSON;
	default:
		return class->is_signed || (field_is_fixed(class) && class->bits < 64)
			       ? COLUMN_INT64
			       : COLUMN_UINT64;
	}
}

static enum column_type common_type(enum column_type a, enum column_type b)
{
	enum column_type low = MIN(a, b), high = MAX(a, b);
	if (low == high)
		return low;
	if (low >= COLUMN_INT64 && high <= COLUMN_INT128)
		return COLUMN_INT128;
	return low == COLUMN_FLOAT && high == COLUMN_DOUBLE ? COLUMN_DOUBLE : COLUMN_TEXT;
}

struct uniter {
	struct arena *arena;
	VECTOR(struct column) columns;
	struct map names;
};

static void add_column(struct uniter *uniter, const struct cell *cell)
{
	static const char *const prefixes[SECTION_COUNT] = { "pkt_", "ctx_", "payload_" };
	bool bare = cell->section == SECTION_PAYLOAD && !map_has_name(&uniter->names, cell->path);
	AUTO_FREE char *name = xasprintf("%s%s", bare ? "" : prefixes[cell->section], cell->path);
	vector_push(&uniter->columns, (struct column){ claim(uniter->arena, &uniter->names, name),
						       cell_type(cell), cell->section });
}

static void unite_section(struct uniter *uniter, enum section section, struct cells *const *classes,
			  size_t count)
{
	AUTO_MAP by_path = { 0 }; /* to the column's index plus one */
	for (size_t i = 0; i < count; i++) {
		/* A member "a.b" and a member b of a have one path. */
		AUTO_MAP own_paths = { 0 };
		for (size_t j = 0; j < classes[i]->count; j++) {
			struct cell *cell = &classes[i]->items[j];
			if (cell->section != section)
				continue;
			AUTO_FREE char *path = map_claim_path(&own_paths, cell->path);
			void **slot = map_slot(&by_path, path, strlen(path));
			if (!*slot) {
				add_column(uniter, cell);
				*slot = (void *)uniter->columns.count;
			}
			cell->column = (size_t)*slot - 1;
			struct column *column = &uniter->columns.items[cell->column];
			column->type = common_type(column->type, cell_type(cell));
		}
	}
}

struct columns columns_unite(struct arena *arena, struct cells *const *classes, size_t count)
{
	struct uniter uniter = { .arena = arena };
	for (int i = 0; i < FIXED_COLUMN_COUNT; i++)
		free(map_claim_name(&uniter.names, fixed_column_names[i]));
	for (enum section section = 0; section < SECTION_COUNT; section++)
		unite_section(&uniter, section, classes, count);
	struct columns columns = { vector_to_arena(&uniter.columns, arena), uniter.columns.count };
	free(uniter.columns.items);
	map_deinit(&uniter.names);
	return columns;
}
