/*
 * The event classes of all traces of a mount, numbered in one sequence and grouped by name. What
 * formats need of a class is made on first use. Thread-safe.
 */
#ifndef CTFFS_FORMAT_CATALOG_H
#define CTFFS_FORMAT_CATALOG_H

#include <pthread.h>
#include <stdatomic.h>

#include "format/compose.h"
#include "format/gauge.h"

/* The classes of one name, which share the files events/NAME.*. */
struct table {
	const char *name;
	const char *file_name; /* escaped, without an extension */
	uint32_t index;
	struct entry *first; /* and on through entry.next */
	_Atomic(const struct columns *) columns;
};

/* A class's lines and its packet's part of them, without what depends on the mount. */
struct gauges {
	struct gauge packet, event;
	uint64_t volume; /* roughly how long the event's part is, whatever its values are */
};

struct entry {
	const struct trace_class *trace;
	const struct event_class *event;
	struct table *table;
	struct entry *next;

	/* The catalog's own: use the functions. */
	struct cells cells;
	struct program body;
	_Atomic(const struct line *) lines[LAYOUT_COUNT];
	_Atomic(const struct gauges *) gauges;
};

struct catalog {
	/* A trace's classes are in a row, in the order of trace_class.events. */
	struct entry *entries;
	size_t entry_count;
	VECTOR(struct table *) tables;
	struct map tables_by_file_name;

	pthread_mutex_t mutex; /* over the rest */
	struct workshop workshop;
	struct map packet_templates; /* by stream class, layout and columns */
	struct map cell_templates; /* by cell */
};

/* The trace classes must outlive the catalog. */
struct catalog *catalog_create(const struct trace_class *const *traces, size_t count);
void catalog_destroy(struct catalog *catalog);

/* Any byte of @file_name may be spelled %XX. NULL if there is none. */
struct table *catalog_find_table(const struct catalog *catalog, const char *file_name);

const struct columns *catalog_columns(struct catalog *catalog, struct table *table);

/* With their columns set. */
const struct cells *catalog_cells(struct catalog *catalog, struct entry *entry);

/* Renders @cell as TSV. */
const struct template *catalog_cell_template(struct catalog *catalog, const struct cell *cell);

const struct line *catalog_compose_line(struct catalog *catalog, struct entry *entry,
					enum layout layout);
const struct gauges *catalog_compile_gauges(struct catalog *catalog, struct entry *entry);

static inline const struct line *catalog_line(struct catalog *catalog, struct entry *entry,
					      enum layout layout)
{
	const struct line *line = entry->lines[layout];
	return likely(line) ? line : catalog_compose_line(catalog, entry, layout);
}

static inline const struct gauges *catalog_gauges(struct catalog *catalog, struct entry *entry)
{
	const struct gauges *gauges = entry->gauges;
	return likely(gauges) ? gauges : catalog_compile_gauges(catalog, entry);
}

/* Appends the header line, if @layout has one. @table is needed for a table layout. */
void catalog_put_header(struct catalog *catalog, struct table *table, enum layout layout,
			struct buffer *out);

#endif
