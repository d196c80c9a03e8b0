/* Ranges of sort keys; see walker.h. */
#ifndef CTFFS_TRACE_KEY_RANGES_H
#define CTFFS_TRACE_KEY_RANGES_H

#include "base/vector.h"

struct key_range {
	int64_t from, until; /* both included */
};

struct key_ranges {
	VECTOR(struct key_range) list;
};

DEFINE_VECTOR_DEINIT(key_ranges, list);

/* Appends @range, which begins no earlier than the last. Two that share more than a bound join. */
static inline void key_ranges_add(struct key_ranges *ranges, struct key_range range)
{
	struct key_range *last = ranges->list.count ? vector_last(&ranges->list) : NULL;
	if (ranges->list.count && (range.from < last->until || range.from == last->from))
		last->until = MAX(last->until, range.until);
	else
		vector_push(&ranges->list, range);
}

#endif
