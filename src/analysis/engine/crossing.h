/* The spans that are open at one moment, each with the row that it will have. Immutable. */
#ifndef CTFFS_ENGINE_CROSSING_H
#define CTFFS_ENGINE_CROSSING_H

#include "engine/reducer.h"
#include "engine/stored_rows.h"

struct crossing_row {
	struct row_head head;
	struct varint_reader values;
};

struct crossing {
	VECTOR(struct crossing_row) rows; /* in the order in which they began */
	VECTOR(struct buffer) bytes;
};

/*
 * Those that began at or before the key @last, and that end after it or never; and that @scope has,
 * whatever its window. It can be interrupted, and @ret needs crossing_deinit() either way.
 */
struct error *crossing_find(const struct plan *plan, const struct row_scope *scope, int64_t last,
			    struct crossing *ret);
void crossing_deinit(struct crossing *crossing);

/* It points into @row. */
static inline struct span_row crossing_row(const struct crossing_row *row)
{
	return stored_row(&row->head, row->values);
}

#endif
