/* The events of one name that pass a rule's tests, and their columns. Immutable once it is made. */
#ifndef CTFFS_MEANINGS_PICKED_EVENTS_H
#define CTFFS_MEANINGS_PICKED_EVENTS_H

#include "base/text.h"
#include "rows/row_filter.h"
#include "rows/table_reader.h"

/* In place of an index into a table's columns. */
#define NO_COLUMN SIZE_MAX
#define STREAM_COLUMN (SIZE_MAX - 1)

struct column_test {
	size_t column;
	struct row_filter *filter;
	uint64_t hash;
};

struct picked_events {
	struct table *table;
	struct table_reader *reader; /* NULL without tests */
	VECTOR(struct column_test) tests;
};

void picked_events_deinit(struct picked_events *picked);

/* ENOENT, with the nearest names. */
struct error *no_such_class(const struct catalog *catalog, const char *name);

/* Fails with ENOENT. @name is as the trace has it, or as events/ spells it. */
struct error *find_table(const struct catalog *catalog, const char *name, struct table **ret);

/* Fails with EINVAL. It may give STREAM_COLUMN. */
struct error *find_column(struct catalog *catalog, struct table *table, const char *name,
			  size_t *ret);

/* The column with the labels of an enumeration's @column, or with the numbers of its labels. */
size_t twin_column(struct catalog *catalog, struct table *table, size_t column, bool of_labels);

/* @test is as in where/. A label may stand for an enumeration's number. */
struct error *picked_events_add_test(struct picked_events *picked, struct catalog *catalog,
				     const char *test);

/* Of an event of its table. */
bool picked_events_pass(const struct picked_events *picked, struct event *event);

#endif
