/* Corrections that the user makes to the clocks of traces. */
#ifndef CTFFS_TRACE_SHIFT_H
#define CTFFS_TRACE_SHIFT_H

#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"
#include "model/correction.h"

struct found_traces;

/* One shift= or drift=. */
struct shift {
	/*
	 * It applies in and below this directory: relative to the root, "" for the root, and either
	 * as it is on disk or as streams/ has it.
	 */
	const char *directory;
	wide_int ns;
	/* Its anchor is a shifted time. While that is TIME_NONE, it has no effect. */
	struct drift drift;
};

struct shifts {
	VECTOR(struct shift) list;
	/* For shifts_set_fit(): by directory on disk, by name in the tree, and by parent. */
	struct map fits_by_directory, fits_by_name, fits_by_parent;
};

void shifts_deinit(struct shifts *shifts);

bool shift_applies(const struct shift *shift, const char *directory);

/*
 * Applies @line, which must last, to the trace in @directory, after the list. A trace that appears
 * later gets the line of those in the nearest directory above it, if they all have the same.
 */
void shifts_set_fit(struct shifts *shifts, const char *directory, const struct clock_line *line);

/* The sum of those that apply to the trace in @directory. */
struct correction shifts_total(const struct shifts *shifts, const char *directory);

/* Fails if one names a directory without a trace, and offers the nearest with one. */
struct error *shifts_check(const struct shifts *shifts, const struct found_traces *found_traces);

#endif
