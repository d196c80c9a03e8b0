/* How a selection's events are spread over time, for drawing. */
#ifndef CTFFS_REPORT_DENSITY_H
#define CTFFS_REPORT_DENSITY_H

#include "select/selection.h"

struct density {
	/* Both included, and around every selected event that has a clock. */
	int64_t from, until;
	size_t bin_count; /* of equal lengths, and no more than there are nanoseconds */
	size_t streams_per_row;
	double *events; /* by row, then bin; the caller's, zeroed */
};

/* Where @time lies, from 0 to 1. */
static inline double density_fraction(const struct density *density, wide_int time)
{
	wide_int length = (wide_int)density->until - density->from + 1;
	return (double)MIN(MAX(time - density->from, 0), length) / (double)length;
}

/* Adds up the events of a counted selection. It decodes a bounded part, whatever the trace. */
struct error *density_fill(struct density *density, const struct selection *selection);

#endif
