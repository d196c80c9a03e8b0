/*
 * Looks up what rules name in the classes of a trace set. It notes mistakes and goes on, since a
 * trace that grows may yet declare a class. Not thread-safe.
 */
#ifndef CTFFS_MEANINGS_RULE_BINDER_H
#define CTFFS_MEANINGS_RULE_BINDER_H

#include "meanings/picked_events.h"
#include "meanings/rules.h"

struct rule_binder {
	const struct rules *rules; /* NULL without -o rules */
	struct catalog *catalog;
	VECTOR(struct picked_events *) picked;
	/* The first mistake. It is ENOENT only if all are classes that the trace lacks. */
	struct error *mistake;
	struct arena arena;
};

void rule_binder_deinit(struct rule_binder *binder);

/* Takes @err, which may be NULL, as a mistake in @rule. Returns whether all is well. */
bool rule_binder_check(struct rule_binder *binder, const struct rule *rule, struct error *err);

struct picks {
	VECTOR(const struct picked_events *) list;
};

DEFINE_VECTOR_DEINIT(picks, list);

/* The events that @key of @object names, with their tests. They last as long as the binder. */
struct picks rule_binder_pick(struct rule_binder *binder, const struct rule *object,
			      const char *key);

/*
 * Of the columns that @key of @object names, the first that @table has, and in @named the rule that
 * names it. If it has none, that is NO_COLUMN, and a mistake if one @is_needed.
 */
size_t rule_binder_column(struct rule_binder *binder, struct table *table,
			  const struct rule *object, const char *key, bool is_needed,
			  const struct rule **named);

#endif
