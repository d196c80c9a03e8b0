/*
 * A vocabulary is a table of what some classes mean, by their names: an action, and the fields that
 * are its arguments. tracers.c has the one that all analyses share, and each may have its own.
 */
#ifndef CTFFS_MEANINGS_VOCABULARY_H
#define CTFFS_MEANINGS_VOCABULARY_H

#include "base/text.h"
#include "event/catalog.h"

#define MOST_ARGUMENTS 16

#define BIT(number) (UINT64_C(1) << (number))

struct meaning {
	const char *name; /* of a class; one `*` stands for any text */
	unsigned int action; /* not 0 */
	/*
	 * By argument: a field of the payload, or after "ctx_" of a context. The meaning does not
	 * fit a class that lacks one which is written after "!".
	 */
	const char *fields[MOST_ARGUMENTS];
	/* For a name too common to go by alone: a class that the trace must also declare. */
	const char *companion;
};

struct vocabulary {
	const struct meaning *meanings; /* up to one without a name; the first that fits holds */
	/* The BIT() of each argument that is no integer, but a string or an array of integers. */
	uint64_t texts, arrays;
};

/* What a meaning is in one class. */
struct bound_meaning {
	unsigned int action;
	struct text word; /* what the `*` stands for; it ends with a NUL */
	const struct field_class *fields[MOST_ARGUMENTS]; /* NULL for those that the class lacks */
};

/* Its action is 0, and it has no fields. */
extern const struct bound_meaning no_meaning;

/* In @arena, or else no_meaning. */
const struct bound_meaning *vocabulary_bind(const struct vocabulary *vocabulary,
					    const struct catalog *catalog,
					    const struct catalog_class *class, struct arena *arena);

enum field_kind { KIND_INTEGER, KIND_TEXT, KIND_ARRAY };

/* Each is NULL if there is no such field. @scope is a structure, or NULL. */
const struct field_class *find_member(const struct field_class *scope, const char *name,
				      enum field_kind kind);
const struct field_class *find_field(const struct event_class *event, const char *name,
				     enum field_kind kind);

/* Of an enumeration's @value; empty if it has none. */
struct text first_label(const struct field_class *field, uint64_t value);

bool trace_declares(const struct catalog *catalog, const struct trace_class *trace,
		    const char *name);

#endif
