/* The tables BEGIN..END and by/COLUMNS/BEGIN..END, and what their two trackers share. */
#ifndef CTFFS_ANALYSES_PAIR_TABLE_H
#define CTFFS_ANALYSES_PAIR_TABLE_H

#include "engine/driver.h"

enum span_side { SIDE_BEGIN, SIDE_END, SIDE_COUNT };

/* One class may be both. Its events then end one span, and begin the next. */
enum { EVENT_BEGINS = EVENT_FIRST_OWN, EVENT_ENDS, EVENT_ENDS_AND_BEGINS };

#define PAIR_BEGINS (BIT(EVENT_BEGINS) | BIT(EVENT_ENDS_AND_BEGINS))
#define PAIR_ENDS (BIT(EVENT_ENDS) | BIT(EVENT_ENDS_AND_BEGINS))

/* In place of an index into a class's columns. */
#define KEY_COLUMN_STREAM SIZE_MAX

struct pair_settings {
	struct table *classes[SIDE_COUNT];
	/* Those that by/ names, or else the payload fields that both have. */
	size_t *key_columns[SIDE_COUNT];
	size_t key_count;
};

extern const struct tracker pairs_tracker, pairs_by_tracker;

/* As span_table_find(). */
struct error *pair_table_find(struct engine *engine, const char *columns, const char *name,
			      struct span_table **ret);

/* Appends the pairs that names suggest, among the tables of the catalog that are @free. */
void pair_tables_suggest(struct span_tables *tables, struct engine *engine, const bool *is_free);

/* The first of a class's columns that a pair has. It has all from there on. */
size_t pair_first_column(const struct columns *columns, enum span_side side);

/* Hashes the key columns of the event at hand, and returns whether it has them all. */
bool pair_hash_values(struct run *run, enum span_side side, uint64_t *ret);

/* For the trackers. */
const struct bound_meaning *pair_bind(const struct span_table *table,
				      const struct meanings *meanings, uint32_t class);
void pair_add_columns(const struct span_table *table, struct catalog *catalog, struct arena *arena,
		      struct span_columns *columns);
struct text pair_name_row(const struct span_row *row);
void pair_fill_row(const struct span_row *row, struct datum *own);

#endif
