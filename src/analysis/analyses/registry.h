/* All analyses. Each is one source file of this room, and one row of registry.c. */
#ifndef CTFFS_ANALYSES_REGISTRY_H
#define CTFFS_ANALYSES_REGISTRY_H

#include "engine/driver.h"

/* A file of profile/. Each function takes a loaded engine, and can be interrupted. */
struct summary {
	const char *name; /* a table's has no extension */
	/* It has one of the two. */
	struct error *(*make_rows)(struct engine *engine, const struct row_scope *scope,
				   struct row_source **ret);
	struct error *(*write)(struct engine *engine, const struct row_scope *scope,
			       struct buffer *out);
	/* Optional: it is refused, and not listed, unless the trace declares the events of this. */
	const struct tracker *needs;
	bool is_of_one_thread; /* so it is listed only under threads/ */
};

/* Each is up to a NULL. The first are the kinds of spans/, in the order in which they are shown. */
extern const struct tracker *const kinds[];
extern const struct summary *const summaries[];

/* The first mistake in the rules, if any; see rule_binder.mistake. Needs only metadata. */
struct error *span_rules_check(struct engine *engine);

/*
 * Appends the tables that spans/ lists: the kinds and the rules that have events, and the pairs
 * that names suggest. @counts are the events by table of the catalog; NULL takes every declared
 * class.
 */
void span_tables_find(struct span_tables *tables, struct engine *engine, const uint64_t *counts);

/* Those that the timeline shows. A kind takes the place of any pair of its classes there. */
void span_tables_find_shown(struct span_tables *tables, struct engine *engine);

/*
 * The table of @name, which has no extension, in spans/ or with @columns in spans/by/COLUMNS/.
 * Fails with ENOENT, or EINVAL for a column that a class lacks. Needs only metadata.
 */
struct error *span_table_find(struct engine *engine, const char *columns, const char *name,
			      struct span_table **ret);

#endif
