#include "analyses/pair_table.h"

#include <errno.h>

#include "analyses/pair_names.h"
#include "base/name.h"
#include "base/nearest.h"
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
	AUTO(nearest) nearest = { missing };
	vector_for_each(table, &catalog->tables)
		nearest_consider(&nearest, (*table)->file_name);
	return nearest_offer(&nearest,
			     error_create(ENOENT, "no event class is named `%s`", missing));
}

static struct error *find_column(struct catalog *catalog, struct table *table, const char *typed,
				 size_t length, size_t *ret)
{
	AUTO_BUFFER name = { 0 };
	name_unescape(&name, typed, length);
	*ret = KEY_COLUMN_STREAM;
	if (streq(buffer_string(&name), fixed_column_names[COLUMN_STREAM]))
		return NULL;
	const struct columns *columns = catalog_columns(catalog, table);
	for (*ret = 0; *ret < columns->count; ++*ret) {
		if (streq(columns->items[*ret].name, name.data))
			return NULL;
	}
	AUTO(nearest) nearest = { name.data };
	for (size_t i = 0; i < columns->count; i++)
		nearest_consider(&nearest, columns->items[i].name);
	return nearest_offer(&nearest, error_create(EINVAL, "%s has no column `%s` to pair by",
						    table->name, name.data));
}

/* @list has A, or A:B for BEGIN's column A and END's column B. */
static struct error *find_named_keys(struct pair_settings *pair, struct catalog *catalog,
				     const char *list, struct arena *arena)
{
	for (enum span_side side = 0; side < SIDE_COUNT; side++)
		pair->key_columns[side] = ARENA_NEW(arena, size_t, strlen(list) + 1);
	for (const char *item = list; item; pair->key_count++) {
		const char *end = strchrnul(item, ',');
		const char *colon = memchr(item, ':', (size_t)(end - item));
		const char *second = colon ? colon + 1 : item;
		TRY(find_column(catalog, pair->classes[SIDE_BEGIN], item,
				(size_t)((colon ? colon : end) - item),
				&pair->key_columns[SIDE_BEGIN][pair->key_count]));
		TRY(find_column(catalog, pair->classes[SIDE_END], second, (size_t)(end - second),
				&pair->key_columns[SIDE_END][pair->key_count]));
		item = *end ? end + 1 : NULL;
	}
	return NULL;
}

static void find_shared_keys(struct pair_settings *pair, struct catalog *catalog,
			     struct arena *arena)
{
	const struct columns *begin = catalog_columns(catalog, pair->classes[SIDE_BEGIN]);
	const struct columns *end = catalog_columns(catalog, pair->classes[SIDE_END]);
	AUTO_MAP of_end = { 0 };
	for (size_t i = pair_first_column(end, SIDE_END); i < end->count; i++)
		map_put(&of_end, end->items[i].name, (void *)&end->items[i]);
	for (enum span_side side = 0; side < SIDE_COUNT; side++)
		pair->key_columns[side] = ARENA_NEW(arena, size_t, end->count + 1);
	for (size_t i = pair_first_column(begin, SIDE_END); i < begin->count; i++) {
		const struct column *same = map_get(&of_end, begin->items[i].name);
		if (!same)
			continue;
		pair->key_columns[SIDE_BEGIN][pair->key_count] = i;
		pair->key_columns[SIDE_END][pair->key_count++] = (size_t)(same - end->items);
	}
}

static struct error *make_table(struct engine *engine, struct table *begin, struct table *end,
				const char *columns, struct span_table **ret)
{
	struct catalog *catalog = engine->meanings->catalog;
	AUTO(arena) arena = { 0 };
	struct pair_settings *pair =
		arena_memdup(&arena, &(struct pair_settings){ { begin, end } }, sizeof(*pair));
	const char *path = arena_printf(&arena, "%s..%s", begin->file_name, end->file_name);
	if (columns) {
		TRY(find_named_keys(pair, catalog, columns, &arena));
		path = arena_printf(&arena, "by/%s/%s", columns, path);
	} else {
		find_shared_keys(pair, catalog, &arena);
	}
	const struct span_table description = { columns ? &pairs_by_tracker : &pairs_tracker, path,
						pair_row_name(&arena, begin->name, end->name),
						pair };
	*ret = engine_table(engine, &description, &arena);
	return NULL;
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
	return &sides[(own == pair->classes[SIDE_BEGIN]) + 2 * (own == pair->classes[SIDE_END])];
}

/* A collision among one trace's open spans is beyond chance. */
bool pair_hash_values(struct run *run, enum span_side side, uint64_t *ret)
{
	const struct pair_settings *pair = run->table->settings;
	*ret = 0;
	if (!pair->key_count)
		return true;
	struct event *event = event_finder_take(run->finder, run->event, FOUND_LAST);
	const struct table_reader *reader = run_reader(run, event->class);
	bool has_all = true;
	run->name.length = 0;
	for (size_t i = 0; i < pair->key_count; i++) {
		size_t column = pair->key_columns[side][i];
		struct datum value = datum_unsigned(run->event->packet->stream);
		if (column != KEY_COLUMN_STREAM)
			table_reader_read(reader, event, column, column + 1, &run->scratch, &value);
		has_all &= value.type != DATUM_ABSENT;
		datums_encode(&run->name, &value, 1);
	}
	*ret = text_hash(text_in(&run->name));
	return has_all;
}

/* Rows */

size_t pair_first_column(const struct columns *columns, enum span_side side)
{
	enum section first = side == SIDE_BEGIN ? SECTION_CONTEXT : SECTION_PAYLOAD;
	return PARTITION_POINT(i, 0, columns->count, columns->items[i].section < first);
}

void pair_add_columns(const struct span_table *table, struct catalog *catalog, struct arena *arena,
		      struct span_columns *columns)
{
	const struct pair_settings *pair = table->settings;
	AUTO_MAP taken = { 0 };
	for (size_t i = 0; i < COMMON_SPAN_COLUMN_COUNT; i++)
		free(map_claim_name(&taken, common_span_columns[i].name));
	for (enum span_side side = 0; side < SIDE_COUNT; side++) {
		const struct columns *own = catalog_columns(catalog, pair->classes[side]);
		struct table_reader *reader = table_reader_create(catalog, pair->classes[side]);
		for (size_t i = pair_first_column(own, side); i < own->count; i++) {
			struct row_column column = table_reader_columns(reader)[i];
			bool is_taken = own->items[i].section == SECTION_PAYLOAD &&
					map_has_name(&taken, column.name);
			const char *prefix = side == SIDE_END ? "end_" : is_taken ? "payload_" : "";
			AUTO_FREE char *name = xasprintf("%s%s", prefix, column.name);
			AUTO_FREE char *unique = map_claim_name(&taken, name);
			column.name = arena_strdup(arena, unique);
			vector_push(&columns->list,
				    (struct span_column){ column, side == SIDE_END });
		}
		table_reader_destroy(reader);
	}
}

struct text pair_name_row(const struct span_row *row)
{
	return text_of(row->run->table->title);
}

/* Returns where the next side's go. */
static struct datum *fill_side(const struct span_row *row, enum span_side side, struct event *event,
			       struct buffer *scratch, struct datum *ret)
{
	const struct pair_settings *pair = row->run->table->settings;
	const struct columns *columns =
		catalog_columns(row->run->meanings->catalog, pair->classes[side]);
	size_t first = pair_first_column(columns, side);
	if (event)
		table_reader_read(run_reader(row->run, event->class), event, first, columns->count,
				  scratch, ret);
	for (size_t i = 0; !event && i < columns->count - first; i++)
		ret[i] = DATUM_NONE;
	return ret + (columns->count - first);
}

void pair_fill_row(const struct span_row *row, struct datum *own)
{
	struct event *first = row->outcome == SPAN_NEVER_BEGAN ? NULL : row_first_event(row);
	own = fill_side(row, SIDE_BEGIN, first, &row->run->name, own);
	fill_side(row, SIDE_END, row_last_event(row), &row->run->scratch, own);
}
