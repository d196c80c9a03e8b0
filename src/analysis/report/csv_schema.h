/* The columns of a class's CSV file, as schema.json and schema.sql describe them. */
#ifndef CTFFS_REPORT_CSV_SCHEMA_H
#define CTFFS_REPORT_CSV_SCHEMA_H

#include "event/catalog.h"

struct csv_column {
	const char *name;
	enum column_type type;
	/* Text that is JSON in some classes, so that a backslash in it can mean two things. */
	bool mixed;
	const char *section; /* NULL for the fixed columns */
};

struct csv_schema {
	const struct csv_column *items;
	size_t count;
};

/* With the fixed columns. It lives in @arena. */
struct csv_schema csv_schema_of(struct arena *arena, struct catalog *catalog, struct table *table);

#endif
