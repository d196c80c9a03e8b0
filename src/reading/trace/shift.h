/* Corrections that the user makes to the clocks of traces. */
#ifndef CTFFS_TRACE_SHIFT_H
#define CTFFS_TRACE_SHIFT_H

#include "base/error.h"
#include "base/vector.h"

struct found_traces;

struct shift {
	/*
	 * It applies in and below this directory: relative to the root, "" for the root, and either
	 * as it is on disk or as streams/ has it.
	 */
	const char *directory;
	wide_int ns;
};

struct shifts {
	VECTOR(struct shift) list;
};

/* The sum of those that apply to the trace in @directory. */
wide_int shifts_total(const struct shifts *shifts, const char *directory);

/* Fails if one names a directory without a trace, and offers the nearest with one. */
struct error *shifts_check(const struct shifts *shifts, const struct found_traces *found_traces);

#endif
