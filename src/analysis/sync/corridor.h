/*
 * The corrections of one host's clock that put some segments in order. Each segment that the host
 * sent bounds the correction from above at that moment, and each that it received from below. The
 * lines that pass between those bounds make a corridor. All arithmetic is in integers.
 */
#ifndef CTFFS_SYNC_CORRIDOR_H
#define CTFFS_SYNC_CORRIDOR_H

#include "base/vector.h"
#include "model/correction.h"

/* At @time by the host's clock, the correction is at most, or at least, @ns. */
struct bound {
	int64_t time;
	wide_int ns;
};

/* Zero it, set @anchor, add bounds, and then call corridor_fit(). */
struct corridor {
	int64_t anchor; /* of its lines */
	VECTOR(struct bound) upper, lower;

	/* Set by a fit, if it is bounded: the least and the greatest drift of its lines. */
	int64_t flattest, steepest;
	int64_t first, last; /* the times of its bounds */
};

void corridor_deinit(struct corridor *corridor);

/* False if the segments all go one way, so that any correction past some point will do. */
static inline bool corridor_is_bounded(const struct corridor *corridor)
{
	return corridor->upper.count && corridor->lower.count;
}

/*
 * A constant shift if one passes, else the line midway between the steepest and the flattest that
 * do. False if none does.
 */
bool corridor_fit(struct corridor *corridor, struct clock_line *ret);

bool corridor_contains(const struct corridor *corridor, const struct clock_line *line);

/* After a bounded fit: how far any of its lines is from @line, from its first bound to its last. */
wide_int corridor_distance(const struct corridor *corridor, const struct clock_line *line);

#endif
