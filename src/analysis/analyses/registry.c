#include "analyses/registry.h"

#include <errno.h>

#include "analyses/pair_table.h"
#include "base/name.h"
#include "base/nearest.h"

/* clang-format off */
#define KINDS(row) \
	row(running) \
	row(wakeups) \
	row(states) \
	row(syscalls) \
	row(interrupts) \
	row(calls) \
	row(io) \
	row(block) \
	row(locks) \
	row(allocations) \
	row(callbacks) \
	row(messages)

#define SUMMARIES(row) \
	row(threads) \
	row(spans) \
	row(cpus) \
	row(waits) \
	row(files) \
	row(leaks) \
	row(critical_path) \
	row(folded_path) \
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

static const struct span_rule *find_rule(const struct meanings *meanings, const char *file_name)
{
	AUTO_BUFFER name = { 0 };
	name_unescape(&name, file_name, strlen(file_name));
	vector_for_each(rule, &meanings->ruled.spans) {
		if (streq(rule->file_name, file_name) ||
		    streq(rule->rule->key, buffer_string(&name)))
			return rule;
	}
	return NULL;
}

/* A rule may have the name of a kind that the trace cannot have, so new kinds break no rules. */
struct error *span_rules_check(struct engine *engine)
{
	const struct meanings *meanings = engine->meanings;
	for (const struct tracker *const *kind = kinds; *kind; kind++) {
		const struct span_rule *rule = find_rule(meanings, (*kind)->name);
		if (rule && span_table_is_declared(engine_table_of(engine, *kind)))
			return rule_blame(meanings->binder.rules, rule->rule,
					  error_create(EINVAL, "this trace already has spans/%s",
						       (*kind)->name));
	}
	return meanings->binder.mistake ? error_copy(meanings->binder.mistake) : NULL;
}

struct search {
	struct span_tables *tables;
	const struct meanings *meanings;
	const uint64_t *counts;
	bool only_shown;
	bool *is_taken; /* by catalog class: no pair of it is suggested */
};

static void consider(struct search *search, struct span_table *table)
{
	const struct tracker *tracker = table->tracker;
	if (search->only_shown && tracker->shown == NOT_SHOWN)
		return;
	if (span_table_is_declared(table) &&
	    (!search->counts || span_table_beginnings(table, search->meanings, search->counts)))
		vector_push(&search->tables->list, table);
	else if (!tracker->hides_pairs)
		return;
	vector_for_each(binding, &table->classes)
		search->is_taken[binding->class] |= (search->only_shown || tracker->hides_pairs) &&
						    binding_actions(search->meanings, binding) &
							    (tracker->begins | tracker->ends);
}

static void find_tables(struct span_tables *tables, struct engine *engine, const uint64_t *counts,
			bool only_shown)
{
	const struct meanings *meanings = engine->meanings;
	const struct catalog *catalog = meanings->catalog;
	AUTO_POINTER(bool) is_taken = xcalloc(catalog->class_count, sizeof(*is_taken));
	struct search search = { tables, meanings, counts, only_shown, is_taken };
	for (const struct tracker *const *kind = kinds; *kind; kind++) {
		if (!find_rule(meanings, (*kind)->name))
			consider(&search, engine_table_of(engine, *kind));
	}
	vector_for_each(rule, &meanings->ruled.spans)
		consider(&search, pair_table_of_rule(engine, rule));
	AUTO_POINTER(bool) is_free = xcalloc(catalog->tables.count, sizeof(*is_free));
	for (size_t i = 0; i < catalog->class_count; i++) {
		const struct catalog_class *class = &catalog->classes[i];
		is_free[class->table->index] |= !is_taken[i] && class->event->stream->clock &&
						(!counts || counts[class->table->index]);
	}
	pair_tables_suggest(tables, engine, is_free);
}

void span_tables_find(struct span_tables *tables, struct engine *engine, const uint64_t *counts)
{
	find_tables(tables, engine, counts, false);
}

void span_tables_find_shown(struct span_tables *tables, struct engine *engine)
{
	find_tables(tables, engine, engine->schedule->selection->table_counts, true);
}

struct error *span_table_find(struct engine *engine, const char *columns, const char *name,
			      struct span_table **ret)
{
	const struct span_rule *rule = columns ? NULL : find_rule(engine->meanings, name);
	if (rule) {
		*ret = pair_table_of_rule(engine, rule);
		return span_table_require(*ret, engine->meanings, name);
	}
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
	vector_for_each(other, &engine->meanings->ruled.spans) {
		nearest_consider(&nearest, other->file_name);
		buffer_printf(&names, "%s, ", other->file_name);
	}
	return nearest_offer(
		&nearest,
		error_create(ENOENT, "a table of spans is %sBEGIN..END or by/COLUMNS/BEGIN..END",
			     buffer_string(&names)));
}
