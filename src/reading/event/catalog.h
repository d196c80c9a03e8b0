/*
 * The event classes of all traces of a mount, numbered in one sequence and grouped by name. Their
 * columns are worked out on first use. Thread-safe.
 */
#ifndef CTFFS_EVENT_CATALOG_H
#define CTFFS_EVENT_CATALOG_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"
#include "event/columns.h"

/* The classes of one name, which share the files events/NAME.*. */
struct table {
	const char *name;
	const char *file_name; /* escaped, without an extension */
	uint32_t index;
	struct catalog_class *first; /* and on through catalog_class.next */
	_Atomic(const struct columns *) columns;
};

struct catalog_class {
	const struct trace_class *trace;
	const struct event_class *event;
	struct table *table;
	struct catalog_class *next;
	/*
	 * The first of its table with the very same field classes, as in another process of one
	 * program; often itself. What is compiled from its fields serves for both.
	 */
	struct catalog_class *original;
	uint64_t weight; /* of its name and fields, without arrays; see LIMIT_EVENT_WEIGHT */

	/* The catalog's own: use the functions. */
	struct cells cells;
};

struct catalog {
	/* A trace's classes are in a row, in the order of trace_class.events. */
	struct catalog_class *classes;
	size_t class_count;
	VECTOR(struct table *) tables;
	struct map tables_by_file_name;

	pthread_mutex_t mutex; /* over the rest */
	struct arena arena;
};

/* The trace classes must outlive the catalog. */
struct catalog *catalog_create(const struct trace_class *const *traces, size_t count);
void catalog_destroy(struct catalog *catalog);

/* Any byte of @file_name may be spelled %XX. NULL if there is none. */
struct table *catalog_find_table(const struct catalog *catalog, const char *file_name);

/* The lowest, and so most severe, among its classes. False if none has one. */
bool table_log_level(const struct table *table, int64_t *ret);

const struct columns *catalog_columns(struct catalog *catalog, struct table *table);

/* With their columns set. */
const struct cells *catalog_cells(struct catalog *catalog, struct catalog_class *class);

/* Without their columns, which take every class of the same name to work out. */
const struct cells *catalog_own_cells(struct catalog *catalog, struct catalog_class *class);

#endif
