/* A table of spans/ by its path: which events begin and end its rows. Needs only metadata. */
#ifndef CTFFS_SPANS_SPAN_TABLE_H
#define CTFFS_SPANS_SPAN_TABLE_H

#include "threads/meanings.h"

enum span_kind {
	SPAN_RUNNING,
	SPAN_WAKEUPS,
	SPAN_SYSCALLS,
	SPAN_INTERRUPTS,
	SPAN_CALLS,
	SPAN_PAIR, /* BEGIN..END */
	SPAN_PAIR_BY, /* by/COLUMNS/BEGIN..END */
};

#define BUILT_IN_KIND_COUNT SPAN_PAIR

/* What an end has in common with its beginning. */
enum span_match {
	MATCH_CPU,
	MATCH_THREAD, /* or the stream, where that is unknown */
	MATCH_WOKEN, /* the thread that is woken, and then switched to */
	MATCH_VALUES,
};

/* What a beginning does to an open span that it matches. */
enum span_repeat { REPEAT_NESTS, REPEAT_REPLACES, REPEAT_IS_IGNORED };

#define ACTION_BIT(action) (1u << (action))

struct span_rule {
	enum span_match match;
	enum span_repeat repeat;
	/* The rest is for the built-in kinds. */
	const char *name;
	uint32_t begins, ends; /* ACTION_BITs */
	const char *events; /* what to enable */
};

/* By kind. */
extern const struct span_rule span_rules[];

/* In place of an index into a class's columns. */
#define KEY_COLUMN_STREAM SIZE_MAX

enum span_side { SIDE_BEGIN, SIDE_END, SIDE_COUNT };

/* All that it points to lives in an arena, or in the catalog. */
struct span_table {
	enum span_kind kind;
	const char *path; /* below spans/, without an extension */
	/* For pairs. */
	const char *row_name;
	struct table *classes[SIDE_COUNT];
	const size_t *key_columns[SIDE_COUNT];
	size_t key_column_count;
};

/* Whether the trace declares events for both ends of a built-in kind. */
bool span_kind_is_declared(enum span_kind kind, const struct meanings *meanings);

struct span_table span_table_of_kind(enum span_kind kind);
struct span_table span_table_of_pair(struct arena *arena, struct table *begin, struct table *end);

/*
 * The table of @name, which has no extension, in spans/ or with @columns in spans/by/COLUMNS/.
 * Fails with ENOENT, or EINVAL for a column that a class lacks.
 */
struct error *span_table_find(struct arena *arena, struct catalog *catalog,
			      const struct meanings *meanings, const char *columns,
			      const char *name, struct span_table *ret);

/* Whether events of catalog class @class are at @side of @table's spans. */
bool span_table_has(const struct span_table *table, enum span_side side,
		    const struct catalog *catalog, const struct meanings *meanings, uint32_t class);

#endif
