#include "spans/listed.h"

#include "spans/pair_names.h"

void span_tables_deinit(struct span_tables *tables)
{
	free(tables->list.items);
	arena_deinit(&tables->arena);
}

static bool occurs(const struct catalog_class *class, const uint64_t *counts)
{
	return class->event->stream->clock && (!counts || counts[class->table->index]);
}

static void add_kinds(struct span_tables *tables, const struct catalog *catalog,
		      const struct meanings *meanings, const uint64_t *counts)
{
	uint32_t actions = 0;
	for (size_t i = 0; i < catalog->class_count; i++) {
		if (occurs(&catalog->classes[i], counts))
			actions |= ACTION_BIT(meanings->classes[i].action);
	}
	for (enum span_kind kind = 0; kind < BUILT_IN_KIND_COUNT; kind++) {
		if (actions & span_rules[kind].begins && span_kind_is_declared(kind, meanings))
			vector_push(&tables->list, span_table_of_kind(kind));
	}
}

static bool is_candidate(const struct table *table, const struct catalog *catalog,
			 const struct meanings *meanings, const uint64_t *counts)
{
	uint32_t covered = 0;
	for (enum span_kind kind = 0; kind < BUILT_IN_KIND_COUNT; kind++)
		covered |= span_rules[kind].begins | span_rules[kind].ends;
	for (const struct catalog_class *class = table->first; class; class = class->next) {
		if (occurs(class, counts) &&
		    !(covered & ACTION_BIT(meanings->classes[class - catalog->classes].action)))
			return true;
	}
	return false;
}

/* The classes that could end a pair, of those with one stem. */
struct ending {
	struct table *table;
	struct ending *next;
};

static void add_pairs(struct span_tables *tables, const struct catalog *catalog,
		      const struct meanings *meanings, const uint64_t *counts)
{
	AUTO_MAP endings = { 0 }; /* by stem */
	size_t stem;
	for (size_t i = catalog->tables.count; i--;) {
		struct table *table = catalog->tables.items[i];
		if (!pair_find_stem(table->name, true, &stem) ||
		    !is_candidate(table, catalog, meanings, counts))
			continue;
		void **slot = map_slot(&endings, table->name, stem);
		*slot = arena_memdup(&tables->arena, &(struct ending){ table, *slot },
				     sizeof(struct ending));
	}
	vector_for_each(table, &catalog->tables) {
		if (!pair_find_stem((*table)->name, false, &stem) ||
		    !is_candidate(*table, catalog, meanings, counts))
			continue;
		for (struct ending *end = map_find(&endings, (*table)->name, stem); end;
		     end = end->next)
			vector_push(&tables->list,
				    span_table_of_pair(&tables->arena, *table, end->table));
	}
}

void span_tables_find(struct span_tables *tables, const struct catalog *catalog,
		      const struct meanings *meanings, const uint64_t *counts)
{
	*tables = (struct span_tables){ 0 };
	add_kinds(tables, catalog, meanings, counts);
	add_pairs(tables, catalog, meanings, counts);
}
