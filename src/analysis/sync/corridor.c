#include "sync/corridor.h"

/* Further than any bound: times have 64 bits, and NS_PER_S 30. */
#define UNBOUNDED ((wide_int)1 << 120)

/* Both ends are included. It is empty if @low is above @high. */
struct interval {
	wide_int low, high;
};

void corridor_deinit(struct corridor *corridor)
{
	free(corridor->upper.items);
	free(corridor->lower.items);
}

/* The shifts that pass with a drift of @ppb, in billionths of a nanosecond, so without rounding. */
static struct interval fine_shifts(const struct corridor *corridor, int64_t ppb)
{
	struct interval shifts = { -UNBOUNDED, UNBOUNDED };
	vector_for_each(bound, &corridor->lower) {
		wide_int since = (wide_int)bound->time - corridor->anchor;
		shifts.low = MAX(shifts.low, bound->ns * NS_PER_S - since * ppb);
	}
	vector_for_each(bound, &corridor->upper) {
		wide_int since = (wide_int)bound->time - corridor->anchor;
		shifts.high = MIN(shifts.high, bound->ns * NS_PER_S - since * ppb);
	}
	return shifts;
}

/* In nanoseconds. Both ends are rounded up, because a drift is rounded down. */
static struct interval shifts_at(const struct corridor *corridor, int64_t ppb)
{
	struct interval fine = fine_shifts(corridor, ppb);
	return (struct interval){ -floor_divide(-fine.low, NS_PER_S),
				  -floor_divide(-fine.high, NS_PER_S) };
}

/* A concave function of @ppb, so bisection finds its peak and where it crosses 0. */
static wide_int width_at(const struct corridor *corridor, int64_t ppb)
{
	struct interval fine = fine_shifts(corridor, ppb);
	return fine.high - fine.low;
}

static wide_int middle(struct interval interval)
{
	return floor_divide(interval.low + interval.high, 2);
}

static bool find_drifts(struct corridor *corridor)
{
	int64_t widest = PARTITION_POINT_OF(int64_t, ppb, -MOST_DRIFT_PPB, MOST_DRIFT_PPB,
					    width_at(corridor, ppb) < width_at(corridor, ppb + 1));
	corridor->flattest = PARTITION_POINT_OF(int64_t, ppb, -MOST_DRIFT_PPB, widest,
						width_at(corridor, ppb) < 0);
	corridor->steepest = PARTITION_POINT_OF(int64_t, ppb, widest, MOST_DRIFT_PPB,
						width_at(corridor, ppb + 1) >= 0);
	return width_at(corridor, widest) >= 0;
}

static void cover(struct corridor *corridor, const struct bound *bound)
{
	corridor->first = MIN(corridor->first, bound->time);
	corridor->last = MAX(corridor->last, bound->time);
}

static void choose_drifting_line(const struct corridor *corridor, struct clock_line *line)
{
	int64_t flattest = corridor->flattest, steepest = corridor->steepest;
	/* If nothing bounds the drift on one side, there is no middle: take the least. */
	if (steepest == MOST_DRIFT_PPB)
		steepest = flattest;
	else if (flattest == -MOST_DRIFT_PPB)
		flattest = steepest;
	line->drift.ppb = (flattest + steepest) / 2;
	wide_int shift = middle((struct interval){ middle(shifts_at(corridor, flattest)),
						   middle(shifts_at(corridor, steepest)) });
	struct interval passing = shifts_at(corridor, line->drift.ppb);
	line->shift = MIN(MAX(shift, passing.low), passing.high);
}

bool corridor_fit(struct corridor *corridor, struct clock_line *ret)
{
	*ret = (struct clock_line){ .drift.anchor = corridor->anchor };
	struct interval level = shifts_at(corridor, 0);
	if (!corridor_is_bounded(corridor)) {
		/* The least shift after which each segment takes some time. */
		ret->shift = level.low > 0 ? level.low + 1 : level.high < 0 ? level.high - 1 : 0;
		return true;
	}
	if (!find_drifts(corridor))
		return false;
	corridor->first = INT64_MAX;
	corridor->last = INT64_MIN;
	vector_for_each(bound, &corridor->upper)
		cover(corridor, bound);
	vector_for_each(bound, &corridor->lower)
		cover(corridor, bound);
	if (level.low <= level.high)
		ret->shift = middle(level);
	else
		choose_drifting_line(corridor, ret);
	return true;
}

bool corridor_contains(const struct corridor *corridor, const struct clock_line *line)
{
	struct interval passing = shifts_at(corridor, line->drift.ppb);
	return line->shift >= passing.low && line->shift <= passing.high;
}

/* How far the lines with a drift of @ppb are from @line at @time. */
static wide_int distance_at(const struct corridor *corridor, const struct clock_line *line,
			    int64_t ppb, int64_t time)
{
	struct interval passing = shifts_at(corridor, ppb);
	wide_int equal = clock_line_apply(line, time) -
			 drift_apply(&(struct drift){ corridor->anchor, ppb }, time);
	return MAX(passing.high - equal, equal - passing.low);
}

/* The true drift need not be whole, so this goes one past the flattest and the steepest. */
wide_int corridor_distance(const struct corridor *corridor, const struct clock_line *line)
{
	const int64_t drifts[] = { corridor->flattest - 1, corridor->steepest + 1 };
	wide_int most = 0;
	for (size_t i = 0; i < ARRAY_SIZE(drifts); i++) {
		wide_int at_first = distance_at(corridor, line, drifts[i], corridor->first);
		wide_int at_last = distance_at(corridor, line, drifts[i], corridor->last);
		most = MAX(most, MAX(at_first, at_last));
	}
	return most + 1;
}
