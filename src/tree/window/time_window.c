#include "window/time_window.h"

#include <errno.h>
#include <inttypes.h>
#include <time.h>

#include "select/time_text.h"

#define NS_PER_DAY (24 * 60 * NS_PER_MINUTE)

/* Lengths go up by 1, 2 and 5, so there are at least 12 where the trace is long enough. */
#define MOST_ROUND_WINDOWS 30

static const struct {
	const char *name;
	int64_t ns;
} units[] = { { "ns", 1 }, { "us", 1000 }, { "ms", 1000000 }, { "s", NS_PER_S } };

static wide_int time_of_day(wide_int time)
{
	return (time % NS_PER_DAY + NS_PER_DAY) % NS_PER_DAY;
}

/* How far the clocks of $TZ are ahead of UTC at @time. */
static wide_int zone_offset(wide_int time)
{
	time_t seconds = (time_t)((time - time_of_day(time) % NS_PER_S) / NS_PER_S);
	struct tm local;
	return localtime_r(&seconds, &local) ? (wide_int)local.tm_gmtoff * NS_PER_S : 0;
}

/* The moments, in order, at which a wall clock shows what a time point says. */
struct moments {
	wide_int items[10];
	size_t count;
};

/* Where clocks are changed, a local @reading comes twice or never. */
static void add_moments(struct moments *moments, wide_int reading, bool is_local)
{
	wide_int before = is_local ? zone_offset(reading - NS_PER_DAY) : 0;
	wide_int after = is_local ? zone_offset(reading + NS_PER_DAY) : 0;
	if (!is_local || zone_offset(reading - before) == before)
		moments->items[moments->count++] = reading - before;
	if (after != before && zone_offset(reading - after) == after)
		moments->items[moments->count++] = reading - after;
}

/* The one that lies among the trace's events, or else nearest to them. */
static struct error *choose_moment(const struct moments *moments, struct trace_index *trace_index,
				   wide_int *ret)
{
	if (!moments->count)
		return error_create(EINVAL, "local clocks skip that time: give the zone");
	int64_t first = trace_index->origin, last = first;
	if (moments->count > 1)
		TRY(trace_index_last_key(trace_index, &last));
	wide_int least = 0;
	for (size_t i = 0; i < moments->count; i++) {
		wide_int moment = moments->items[i];
		wide_int distance = MAX(MAX(first - moment, moment - last), 0);
		if (i && !distance && !least)
			return error_create(
				EINVAL,
				moment - *ret < NS_PER_DAY / 2
					? "local clocks show that time twice: give the zone"
					: "the trace has that time on several days: give the date");
		if (!i || distance <= least) {
			least = distance;
			*ret = moment;
		}
	}
	return NULL;
}

/* Leaves @ret alone for an open end. */
static struct error *resolve(const struct time_point *point, struct trace_index *trace_index,
			     wide_int *ret)
{
	struct moments moments = { 0 };
	int64_t first = trace_index->origin, last;
	switch (point->anchor) {
	case ANCHOR_CLOCK:
		add_moments(&moments, point->offset, point->is_local);
		return choose_moment(&moments, trace_index, ret);
	case ANCHOR_MIDNIGHT:
		/* Enough days for one before the trace and two in it, in any zone. */
		for (int day = -2; day <= 2; day++)
			add_moments(&moments,
				    first + time_of_day(point->offset - first) + day * NS_PER_DAY,
				    point->is_local);
		return choose_moment(&moments, trace_index, ret);
	case ANCHOR_START:
		*ret = first + point->offset;
		return NULL;
	case ANCHOR_END:
		TRY(trace_index_last_key(trace_index, &last));
		*ret = last + point->offset + 1;
		return NULL;
	default:
		return NULL;
	}
}

struct error *time_window_narrow(const struct time_window *window, struct trace_index *trace_index,
				 int64_t *from, int64_t *until)
{
	TRY(trace_index_find_packets(trace_index));
	if (window->from.is_local || window->to.is_local)
		tzset();
	wide_int begin = TIME_FIRST, end = INT64_MAX;
	TRY(resolve(&window->from, trace_index, &begin));
	TRY(resolve(&window->to, trace_index, &end));
	if (window->to.anchor == ANCHOR_FROM)
		end = begin + window->to.offset;
	/* 5s..end is a fair question to ask of a trace that turns out shorter. */
	if (end < begin && window->from.anchor == window->to.anchor)
		return time_window_backwards();
	begin = MIN(MAX(begin - window->margin, TIME_FIRST), INT64_MAX);
	end = MIN(MAX(end + window->margin, TIME_FIRST), INT64_MAX);
	*from = MAX(*from, (int64_t)begin);
	*until = MIN(*until, (int64_t)end - 1);
	return NULL;
}

struct error *round_windows_find(struct trace_index *trace_index, int64_t from, int64_t until,
				 struct round_windows *ret)
{
	*ret = (struct round_windows){ 0 };
	int64_t last;
	TRY(trace_index_last_key(trace_index, &last));
	from = MAX(from, trace_index->origin);
	until = MIN(until, last);
	if (last == TIME_NONE || from > until)
		return NULL;
	uint64_t low = (uint64_t)from - (uint64_t)trace_index->origin;
	uint64_t high = (uint64_t)until - (uint64_t)trace_index->origin;
	uint64_t step = 1;
	for (int i = 1; high / step - low / step >= MOST_ROUND_WINDOWS; i++)
		step = (uint64_t[]){ 1, 2, 5 }[i % 3] * powers_of_ten[i / 3];

	size_t unit = 0;
	while (units[unit].ns < NS_PER_S && step >= (uint64_t)units[unit + 1].ns)
		unit++;
	ret->unit = units[unit].name;
	ret->step = step / (uint64_t)units[unit].ns;
	ret->first = low / step * ret->step;
	ret->count = high / step - low / step + 1;
	ret->digits = (int)decimal_length(ret->first + ret->count * ret->step);
	return NULL;
}

char *round_windows_name(const struct round_windows *windows, uint64_t index)
{
	uint64_t from = windows->first + index * windows->step;
	return xasprintf("%0*" PRIu64 "%s..%0*" PRIu64 "%s", windows->digits, from, windows->unit,
			 windows->digits, from + windows->step, windows->unit);
}
