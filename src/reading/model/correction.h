/* Corrections of a clock. They are exact: a double would err by hundreds of nanoseconds. */
#ifndef CTFFS_MODEL_CORRECTION_H
#define CTFFS_MODEL_CORRECTION_H

#include "base/util.h"

/* A tenth, either way. Quartz is off by a thousand times less. */
#define MOST_DRIFT_PPB INT64_C(100000000)

/* Adds @ppb nanoseconds for each second after @anchor, rounded down. Times keep their order. */
struct drift {
	int64_t anchor, ppb;
};

/* A drift, and then a shift. */
struct clock_line {
	wide_int shift;
	struct drift drift;
};

enum { DRIFT_GIVEN, DRIFT_FITTED, DRIFT_COUNT };

/* The drifts in turn, and then the shift. A drift of 0 has an anchor of 0. */
struct correction {
	wide_int shift;
	struct drift drifts[DRIFT_COUNT];
};

/* @divisor is positive. */
static inline wide_int floor_divide(wide_int value, int64_t divisor)
{
	/* Dividing 128 bits is several times slower. */
	if (value == (int64_t)value)
		return (int64_t)value / divisor - ((int64_t)value % divisor < 0);
	return value / divisor - (value % divisor < 0);
}

static inline wide_int drift_apply(const struct drift *drift, wide_int time)
{
	return time + floor_divide((time - drift->anchor) * drift->ppb, NS_PER_S);
}

/* The first time that drift_apply() takes to @time or later. */
static inline wide_int drift_undo(const struct drift *drift, wide_int time)
{
	return drift->anchor -
	       floor_divide((drift->anchor - time) * NS_PER_S, NS_PER_S + drift->ppb);
}

static inline wide_int clock_line_apply(const struct clock_line *line, wide_int time)
{
	return drift_apply(&line->drift, time) + line->shift;
}

static inline bool correction_drifts(const struct correction *correction)
{
	return correction->drifts[DRIFT_GIVEN].ppb | correction->drifts[DRIFT_FITTED].ppb;
}

static inline wide_int correction_apply(const struct correction *correction, wide_int time)
{
	for (int i = 0; unlikely(correction_drifts(correction)) && i < DRIFT_COUNT; i++)
		time = drift_apply(&correction->drifts[i], time);
	return time + correction->shift;
}

static inline wide_int correction_undo(const struct correction *correction, wide_int time)
{
	time -= correction->shift;
	for (int i = DRIFT_COUNT; correction_drifts(correction) && i--;)
		time = drift_undo(&correction->drifts[i], time);
	return time;
}

static inline bool correction_equal(const struct correction *a, const struct correction *b)
{
	return a->shift == b->shift && memcmp(a->drifts, b->drifts, sizeof(a->drifts)) == 0;
}

#endif
