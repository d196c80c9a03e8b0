/* Where a stream may lack events because it is damaged. For what the tracer lost, see losses.h. */
#ifndef CTFFS_SELECT_DAMAGE_H
#define CTFFS_SELECT_DAMAGE_H

#include "select/selection.h"
#include "trace/key_ranges.h"

/*
 * Every such range of selection.streams[@stream], in order, whatever the selection's own range and
 * filter. Each is from the key of the last good event before, or INT64_MIN, to that of the first
 * good one after, or INT64_MAX. It decodes nothing if the whole stream has been counted.
 */
struct error *selection_find_damage(struct selection *selection, size_t stream,
				    struct key_ranges *ret);

/* Only those that overlap the selection's range. It counts the units that may have them. */
struct error *selection_find_damage_in_range(const struct selection *selection, size_t stream,
					     struct key_ranges *ret);

#endif
