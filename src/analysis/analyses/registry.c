#include "analyses/registry.h"

#include <errno.h>

#include "analyses/pair_table.h"
#include "base/nearest.h"

/* clang-format off */
#define KINDS(row) \
	row(running) \
	row(wakeups) \
	row(states) \
	row(syscalls) \
	row(interrupts) \
	row(calls) \
	row(callbacks) \
	row(messages)

#define SUMMARIES(row) \
	row(threads) \
	row(spans) \
	row(stacks)
/* clang-format on */

#define DECLARE_KIND(name) extern const struct tracker name##_tracker;
#define DECLARE_SUMMARY(name) extern const struct summary name##_summary;
#define KIND(name) &name##_tracker,
#define SUMMARY(name) &name##_summary,

KINDS(DECLARE_KIND)
SUMMARIES(DECLARE_SUMMARY)

const struct tracker *const kinds[] = { KINDS(KIND) NULL };
const struct summary *const summaries[] = { SUMMARIES(SUMMARY) NULL };

void span_tables_find(struct span_tables *tables, struct engine *engine, const uint64_t *counts)
{
	const struct meanings *meanings = engine->meanings;
	const struct catalog *catalog = meanings->catalog;
	AUTO_POINTER(bool) is_taken = xcalloc(catalog->class_count, sizeof(*is_taken));
	for (const struct tracker *const *kind = kinds; *kind; kind++) {
		struct span_table *table = engine_table_of(engine, *kind);
		if (span_table_is_declared(table) &&
		    (!counts || span_table_beginnings(table, meanings, counts)))
			vector_push(&tables->list, table);
		vector_for_each(binding, &table->classes)
			is_taken[binding->class] |= !!(binding_actions(meanings, binding) &
						       ((*kind)->begins | (*kind)->ends));
	}
	AUTO_POINTER(bool) is_free = xcalloc(catalog->tables.count, sizeof(*is_free));
	for (size_t i = 0; i < catalog->class_count; i++) {
		const struct catalog_class *class = &catalog->classes[i];
		is_free[class->table->index] |= !is_taken[i] && class->event->stream->clock &&
						(!counts || counts[class->table->index]);
	}
	pair_tables_suggest(tables, engine, is_free);
}

struct error *span_table_find(struct engine *engine, const char *columns, const char *name,
			      struct span_table **ret)
{
	if (columns || strstr(name, ".."))
		return pair_table_find(engine, columns, name, ret);
	AUTO(nearest) nearest = { name };
	AUTO_BUFFER names = { 0 };
	for (const struct tracker *const *kind = kinds; *kind; kind++) {
		if (streq(name, (*kind)->name)) {
			*ret = engine_table_of(engine, *kind);
			return span_table_require(*ret, engine->meanings, name);
		}
		nearest_consider(&nearest, (*kind)->name);
		buffer_printf(&names, "%s, ", (*kind)->name);
	}
	return nearest_offer(
		&nearest,
		error_create(ENOENT, "a table of spans is %sBEGIN..END or by/COLUMNS/BEGIN..END",
			     buffer_string(&names)));
}
