/* The labels of an enumeration's value, and the flags of a bit map's. */
#ifndef CTFFS_FORMAT_LABELS_H
#define CTFFS_FORMAT_LABELS_H

#include "format/escape.h"
#include "format/literal.h"
#include "model/field.h"

/* The values from @start to the next range's start have the same labels. */
struct label_range {
	uint64_t start; /* with the sign bit flipped, if there is one, so that it sorts */
	struct literal text; /* NULL where several labels apply */
};

/* An enumeration's labels, ready in one style. */
struct labels {
	uint64_t sign;
	size_t count;
	size_t longest;
	struct label_range ranges[];
};

const struct labels *labels_compile(struct arena *arena, const struct field_class *class,
				    enum style style);

static inline const struct label_range *labels_find(const struct labels *labels, uint64_t value)
{
	const struct label_range *found = labels->ranges;
	for (size_t count = labels->count; count > 1; count -= count / 2) {
		if (found[count / 2].start <= (value ^ labels->sign))
			found += count / 2;
	}
	return found;
}

/* The slow way, for any number of labels or flags. */
void labels_render(struct buffer *out, const struct field_class *class, enum style style,
		   uint64_t value);

/* Appends the labels unescaped, joined by '|'. Returns false if there are none. */
bool labels_join(struct buffer *out, const struct field_class *class, uint64_t value);

#endif
