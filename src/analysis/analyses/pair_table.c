#include "analyses/pair_table.h"

#include <errno.h>

#include "analyses/pair_names.h"
#include "engine/event_columns.h"
#include "engine/span_rows.h"

/* Finding tables */

static struct error *find_classes(struct catalog *catalog, const char *name, struct table **ret)
{
	AUTO(arena) arena = { 0 };
	const char *missing = NULL;
	/* A class's own name may have two dots in it. */
	for (const char *dots = name; (dots = strstr(dots, "..")); dots++) {
		const char *first = arena_strndup(&arena, name, (size_t)(dots - name));
		ret[SIDE_BEGIN] = catalog_find_table(catalog, first);
		ret[SIDE_END] = catalog_find_table(catalog, dots + 2);
		if (ret[SIDE_BEGIN] && ret[SIDE_END])
			return NULL;
		if (!missing || ret[SIDE_BEGIN])
			missing = ret[SIDE_BEGIN] ? dots + 2 : first;
	}
	if (!missing)
		return error_create(ENOENT, "a pair of classes is BEGIN..END");
	return no_such_class(catalog, missing);
}

/* @list has the items of pair_key_name(), with commas between them. */
static struct error *find_named_keys(struct pair_class *class, struct catalog *catalog,
				     const char *list, struct arena *arena)
{
	size_t *keys = ARENA_NEW(arena, size_t, strlen(list) + 1);
	class->key_columns = keys;
	for (const char *item = list; item;) {
		const char *end = strchrnul(item, ',');
		AUTO_FREE char *name =
			pair_key_name((struct text){ item, (size_t)(end - item) }, class->side);
		TRY(find_column(catalog, class->events->table, name, &keys[class->key_count++]));
		item = *end ? end + 1 : NULL;
	}
	return NULL;
}

static struct error *make_table(struct engine *engine, struct table *begin, struct table *end,
				const char *columns, struct span_table **ret)
{
	struct catalog *catalog = engine->meanings->catalog;
	AUTO(arena) arena = { 0 };
	struct pair_class *classes = ARENA_NEW(&arena, struct pair_class, SIDE_COUNT);
	struct picked_events *events = ARENA_NEW(&arena, struct picked_events, SIDE_COUNT);
	for (enum span_side side = 0; side < SIDE_COUNT; side++) {
		events[side].table = side == SIDE_BEGIN ? begin : end;
		classes[side] =
			(struct pair_class){ &events[side], side, .name_column = NO_COLUMN };
		if (columns)
			TRY(find_named_keys(&classes[side], catalog, columns, &arena));
	}
	const char *path = arena_printf(&arena, "%s..%s", begin->file_name, end->file_name);
	if (columns)
		path = arena_printf(&arena, "by/%s/%s", columns, path);
	else
		pair_find_shared_keys(classes, SIDE_COUNT, catalog, &arena);
	const struct pair_settings pair = { { classes, SIDE_COUNT }, 1, columns };
	const struct span_table description = { columns ? &pairs_by_tracker : &pairs_tracker, path,
						pair_row_name(&arena, begin->name, end->name),
						arena_memdup(&arena, &pair, sizeof(pair)) };
	*ret = engine_table(engine, &description, &arena);
	return NULL;
}

struct span_table *pair_table_of_rule(struct engine *engine, const struct span_rule *rule)
{
	const struct span_table description = { rule->pair.has_named_keys ? &shown_pairs_by_tracker
									  : &pairs_tracker,
						rule->file_name, rule->rule->key, &rule->pair,
						rule->hash };
	return engine_table(engine, &description, &(struct arena){ 0 });
}

struct error *pair_table_find(struct engine *engine, const char *columns, const char *name,
			      struct span_table **ret)
{
	struct table *classes[SIDE_COUNT];
	TRY(find_classes(engine->meanings->catalog, name, classes));
	return make_table(engine, classes[SIDE_BEGIN], classes[SIDE_END], columns, ret);
}

/* The classes that could end a pair, of those with one stem. */
struct ending {
	struct table *table;
	struct ending *next;
};

void pair_tables_suggest(struct span_tables *tables, struct engine *engine, const bool *is_free)
{
	const struct catalog *catalog = engine->meanings->catalog;
	AUTO(arena) arena = { 0 };
	AUTO_MAP endings = { 0 }; /* by stem */
	size_t stem;
	for (size_t i = catalog->tables.count; i--;) {
		struct table *table = catalog->tables.items[i];
		if (!is_free[table->index] || !pair_find_stem(table->name, true, &stem))
			continue;
		void **slot = map_slot(&endings, table->name, stem);
		*slot = arena_memdup(&arena, &(struct ending){ table, *slot },
				     sizeof(struct ending));
	}
	vector_for_each(begin, &catalog->tables) {
		if (!is_free[(*begin)->index] || !pair_find_stem((*begin)->name, false, &stem))
			continue;
		for (struct ending *end = map_find(&endings, (*begin)->name, stem); end;
		     end = end->next) {
			vector_push(&tables->list, NULL);
			make_table(engine, *begin, end->table, NULL, vector_last(&tables->list));
		}
	}
}

/* Events */

const struct bound_meaning *pair_bind(const struct span_table *table,
				      const struct meanings *meanings, uint32_t class)
{
	static const struct bound_meaning sides[] = {
		{ EVENT_OTHER }, { EVENT_BEGINS }, { EVENT_ENDS }, { EVENT_ENDS_AND_BEGINS }
	};
	const struct pair_settings *pair = table->settings;
	const struct table *own = meanings->catalog->classes[class].table;
	size_t index = 0;
	vector_for_each(one, &pair->classes)
		index |= one->events->table == own ? BIT(one->side) : 0;
	return &sides[index];
}

bool pair_hash_values(struct run *run, const struct pair_class *class, uint64_t *ret)
{
	bool has_all = run_hash_columns(run, class->key_columns, class->key_count, ret);
	if (class->group)
		*ret = hash_u64(*ret, class->group);
	return has_all;
}

/* Rows */

size_t pair_first_column(const struct columns *columns, enum span_side side)
{
	enum section first = side == SIDE_BEGIN ? SECTION_CONTEXT : SECTION_PAYLOAD;
	return PARTITION_POINT(i, 0, columns->count, columns->items[i].section < first);
}

struct column_adder {
	struct catalog *catalog;
	struct arena *arena;
	struct span_columns *columns;
	struct map taken;
	struct map of_side; /* by name and type: an index plus one */
};

/* The classes of one side share a column where they agree in its name and type. */
static size_t obtain_column(struct column_adder *adder, struct row_column column,
			    enum span_side side, enum section section)
{
	AUTO_FREE char *id = xasprintf("%d %d %d %s", side, column.type, column.list, column.name);
	void **slot = map_slot(&adder->of_side, id, strlen(id));
	if (!*slot) {
		bool is_taken =
			section == SECTION_PAYLOAD && map_has_name(&adder->taken, column.name);
		const char *prefix = side == SIDE_END ? "end_" : is_taken ? "payload_" : "";
		AUTO_FREE char *name = xasprintf("%s%s", prefix, column.name);
		AUTO_FREE char *unique = map_claim_name(&adder->taken, name);
		column.name = arena_strdup(adder->arena, unique);
		vector_push(&adder->columns->list,
			    (struct span_column){ column, side == SIDE_END });
		*slot = (void *)adder->columns->list.count;
	}
	return (size_t)*slot - 1;
}

static const size_t *add_class_columns(struct column_adder *adder, const struct pair_class *class)
{
	struct table *table = class->events->table;
	const struct columns *own = catalog_columns(adder->catalog, table);
	struct table_reader *reader = table_reader_create(adder->catalog, table);
	size_t first = pair_first_column(own, class->side);
	size_t *places = ARENA_NEW(adder->arena, size_t, own->count - first + 1);
	for (size_t i = first; i < own->count; i++)
		places[i - first] = obtain_column(adder, table_reader_columns(reader)[i],
						  class->side, own->items[i].section);
	table_reader_destroy(reader);
	return places;
}

/* The layout is, for each class, where its columns are among those of the table. */
const void *pair_add_columns(const struct span_table *table, struct catalog *catalog,
			     struct arena *arena, struct span_columns *columns)
{
	const struct pair_settings *pair = table->settings;
	const size_t **places = ARENA_NEW(arena, const size_t *, pair->classes.count + 1);
	struct column_adder adder = { catalog, arena, columns };
	for (size_t i = 0; i < COMMON_SPAN_COLUMN_COUNT; i++)
		free(map_claim_name(&adder.taken, common_span_columns[i].name));
	for (enum span_side side = 0; side < SIDE_COUNT; side++) {
		for (size_t i = 0; i < pair->classes.count; i++) {
			if (pair->classes.items[i].side == side)
				places[i] = add_class_columns(&adder, &pair->classes.items[i]);
		}
	}
	vector_for_each(own, &columns->list)
		own->column.required &= pair->classes.count <= SIDE_COUNT;
	map_deinit(&adder.taken);
	map_deinit(&adder.of_side);
	return places;
}

static const struct pair_class *first_class(const struct span_row *row)
{
	const struct pair_span *pair = CONTAINER_OF(row->span, const struct pair_span, span);
	return &pair_settings_of(row->run)->classes.items[pair->class];
}

struct text pair_name_row(const struct span_row *row)
{
	struct run *run = row->run;
	size_t column = first_class(row)->name_column;
	struct event *event = column == NO_COLUMN ? NULL : row_first_event(row);
	run->name.length = 0;
	if (event)
		run_put_column(run, event, row->span->begin.stream, column);
	return run->name.length ? text_in(&run->name) : text_of(run->table->title);
}

static void fill_side(const struct span_row *row, enum span_side side, struct event *event,
		      struct buffer *scratch, struct datum *own)
{
	struct run *run = row->run;
	struct catalog *catalog = run->meanings->catalog;
	struct table *table = catalog->classes[event->class].table;
	const struct pair_class *classes = pair_settings_of(run)->classes.items, *class = classes;
	while (class->side != side || class->events->table != table)
		class += 1;
	const size_t *places = ((const size_t *const *)run->table->layout)[class - classes];
	const struct columns *columns = catalog_columns(catalog, table);
	const struct table_reader *reader = run_reader(run, event->class);
	size_t first = pair_first_column(columns, side), count = columns->count - first;
	/* The columns of a side's first class are in a row. */
	if (class == classes || (class == classes + 1 && classes->side != side)) {
		table_reader_read(reader, event, first, columns->count, scratch, own + *places);
		return;
	}
	AUTO_POINTER(struct datum) values = xcalloc(count, sizeof(*values));
	table_reader_read(reader, event, first, columns->count, scratch, values);
	for (size_t i = 0; i < count; i++)
		own[places[i]] = values[i];
}

void pair_fill_row(const struct span_row *row, struct datum *own)
{
	memset(own, 0, row->run->table->columns.list.count * sizeof(*own));
	struct event *event = first_class(row)->side == SIDE_BEGIN ? row_first_event(row) : NULL;
	if (event)
		fill_side(row, SIDE_BEGIN, event, &row->run->other_scratch, own);
	bool has_end = row->outcome == SPAN_ENDED || first_class(row)->side == SIDE_END;
	if (has_end && (event = row_last_event(row)))
		fill_side(row, SIDE_END, event, &row->run->scratch, own);
}
