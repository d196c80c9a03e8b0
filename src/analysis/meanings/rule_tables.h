/* The spans and the counters of the rules, in the classes of a trace set. Immutable. */
#ifndef CTFFS_MEANINGS_RULE_TABLES_H
#define CTFFS_MEANINGS_RULE_TABLES_H

#include "meanings/rule_binder.h"

enum span_side { SIDE_BEGIN, SIDE_END, SIDE_COUNT };

/* Some events that begin or end the spans of a table. */
struct pair_class {
	const struct picked_events *events;
	enum span_side side;
	uint32_t group; /* an end closes only what its own group began */
	/* Those that `by` names, or else the payload fields that all of its group have. */
	const size_t *key_columns;
	size_t key_count;
	size_t name_column; /* or NO_COLUMN */
};

struct pair_settings {
	VECTOR(struct pair_class) classes; /* by group and side */
	uint32_t group_count;
	bool has_named_keys;
};

struct span_rule {
	const struct rule *rule; /* the first of its name */
	const char *file_name;
	uint64_t hash;
	struct pair_settings pair;
};

/* One column of some events. It has a track for each value of the key columns. */
struct counter_rule {
	const struct picked_events *events;
	const char *name, *unit; /* the second may be NULL */
	size_t value_column;
	const size_t *key_columns;
	size_t key_count;
};

struct rule_tables {
	VECTOR(struct span_rule) spans;
	VECTOR(struct counter_rule) counters; /* also those that known tracers have */
	uint64_t counters_hash;
};

/* It lasts as long as @binder. */
void rule_tables_init(struct rule_tables *tables, struct rule_binder *binder);
void rule_tables_deinit(struct rule_tables *tables);

/*
 * Gives the @count classes of one group the payload fields that all of them have as their keys, but
 * for those which tests tell them apart by.
 */
void pair_find_shared_keys(struct pair_class *classes, size_t count, struct catalog *catalog,
			   struct arena *arena);

/* @item is A, or A:B for the column A of a beginning and B of an end. The caller frees it. */
char *pair_key_name(struct text item, enum span_side side);

#endif
