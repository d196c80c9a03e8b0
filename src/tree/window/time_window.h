/* A WINDOW of time/: as written, and as a range of keys. */
#ifndef CTFFS_WINDOW_TIME_WINDOW_H
#define CTFFS_WINDOW_TIME_WINDOW_H

#include "indexer/trace_index.h"

/* What the offset of a time_point counts from. */
enum anchor {
	ANCHOR_OPEN, /* no time was given */
	ANCHOR_CLOCK, /* the clock's origin */
	ANCHOR_START, /* the first event */
	ANCHOR_END, /* just after the last event */
	ANCHOR_MIDNIGHT, /* of whichever day the trace has this time on */
	ANCHOR_FROM, /* the window's own start */
};

struct time_point {
	enum anchor anchor;
	wide_int offset; /* in nanoseconds */
	bool is_local; /* it is what a clock in $TZ reads */
};

struct time_window {
	struct time_point from, to;
	wide_int margin; /* on both sides: T+-LENGTH */
};

/* Needs no trace. With @local, a date or time without a zone is in $TZ. Fails with EINVAL. */
struct error *time_window_parse(const char *text, bool local, struct time_window *ret);

/* A LENGTH, in nanoseconds. Fails with EINVAL. */
struct error *time_length_parse(const char *text, wide_int *ret);

/* The refusal of a window that ends before it starts. */
struct error *time_window_backwards(void);

/* Narrows the keys from @from to @until, both included, to @window. It may wait for the index. */
struct error *time_window_narrow(const struct time_window *window, struct trace_index *trace_index,
				 int64_t *from, int64_t *until);

/* The windows that `ls time/` shows: of one round length, and covering a range of keys. */
struct round_windows {
	uint64_t first, count, step; /* @first and @step are in the unit */
	const char *unit;
	int digits;
};

struct error *round_windows_find(struct trace_index *trace_index, int64_t from, int64_t until,
				 struct round_windows *ret);

/* The caller frees it. Names sort in time order. */
char *round_windows_name(const struct round_windows *windows, uint64_t index);

#endif
