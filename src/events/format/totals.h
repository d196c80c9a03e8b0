/* How many events there are of each class, and how long their lines are. */
#ifndef CTFFS_FORMAT_TOTALS_H
#define CTFFS_FORMAT_TOTALS_H

#include "base/vector.h"
#include "format/layout.h"

/* Without mount_bytes(). */
struct class_totals {
	uint32_t class; /* counted from its trace's first */
	uint64_t count;
	uint64_t bytes[LAYOUT_COUNT];
};

struct class_totals_list {
	VECTOR(struct class_totals) list;
};

/* A list of class totals that can be added to. */
struct totals_by_class {
	struct class_totals_list classes;
	uint32_t *index_of; /* by class: an index into @classes plus one, or 0 */
};

void totals_by_class_init(struct totals_by_class *totals, size_t class_count);
void totals_by_class_deinit(struct totals_by_class *totals);
void totals_by_class_add(struct totals_by_class *totals, const struct class_totals *class_totals);
void totals_by_class_clear(struct totals_by_class *totals);

#endif
