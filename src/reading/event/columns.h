/* The names that fields go by: keys in JSON, and columns in the table of one event name. */
#ifndef CTFFS_EVENT_COLUMNS_H
#define CTFFS_EVENT_COLUMNS_H

#include "model/model.h"

/* A shown member of a JSON object. No two names in one object are equal. */
struct key {
	const struct field_class *class;
	const char *name;
	const char *label_name; /* NULL if it has no labels */
};

struct keys {
	VECTOR(struct key) list;
};

DEFINE_VECTOR_DEINIT(keys, list);

/* Of the object that @count structures, which may be NULL, make together. */
struct keys keys_of(struct arena *arena, const struct field_class *const *structures, size_t count);

/* Of a variant's option, as the only member of an object. */
struct key key_of_option(struct arena *arena, const struct field_class *variant, size_t option);

/* @class, or what it holds if it is optional. */
const struct field_class *field_unwrap(const struct field_class *class);

enum section { SECTION_PACKET, SECTION_CONTEXT, SECTION_PAYLOAD, SECTION_COUNT };

/* What one class has in one column. */
struct cell {
	const struct field_class *class;
	const struct field_class *guard; /* the innermost optional around it, or NULL */
	bool is_label;
	enum section section;
	const char *path; /* "outer.inner" */
	size_t column;
};

struct cells {
	struct cell *items;
	size_t count;
};

/* By section. */
struct cells cells_of(struct arena *arena, const struct event_class *event);

/* The narrowest type that holds every value of a column. */
enum column_type {
	COLUMN_BOOL,
	COLUMN_INT64,
	COLUMN_UINT64,
	COLUMN_INT128, /* signed in some classes, and 64 bits unsigned in others */
	COLUMN_FLOAT,
	COLUMN_DOUBLE,
	COLUMN_TEXT,
	COLUMN_HEX,
	COLUMN_JSON,
};

enum { COLUMN_TIME, COLUMN_RELATIVE, COLUMN_STREAM, COLUMN_EVENT, FIXED_COLUMN_COUNT };

extern const char *const fixed_column_names[FIXED_COLUMN_COUNT];

struct column {
	const char *name;
	enum column_type type;
	enum section section;
};

/* Without the fixed ones. */
struct columns {
	struct column *items;
	size_t count;
};

/* The union of the cells of @count classes, by section. Sets each cell's column. */
struct columns columns_unite(struct arena *arena, struct cells *const *classes, size_t count);

#endif
