#include "trace/carried_clock.h"

#include "trace/walker_stamps.h"

static uint64_t mask_in(const struct field_class *scope)
{
	const struct field_class *stamp = field_find_role(scope, ROLE_CLOCK);
	return stamp ? stamp_mask(stamp) : 0;
}

/* Whether a timestamp that took the clock to @clock would wrap less often, coming from @before. */
static bool saves_wrap(uint64_t before, uint64_t clock, uint64_t mask)
{
	return before && mask >= low_mask(DAMAGE_BITS) && clock - before > mask;
}

/* The longest of the next few steps; UINT64_MAX if there is none. */
static uint64_t find_pace(struct walker *walker)
{
	uint64_t pace = UINT64_MAX, clock = 0;
	for (int i = 0; i <= PACE_STEPS; i++) {
		bool has_next = walker_next(walker);
		uint64_t after = has_next ? walker->resume.clock : walker->decoder.clock;
		if (i)
			pace = MAX(i > 1 ? pace : 0, after - clock);
		clock = after;
		if (!has_next)
			break;
	}
	return pace;
}

bool carried_clock_check(struct carried_clock carried, struct walker *walker, struct packet *packet)
{
	/* The first event is read by itself, so the decoder is just after it. */
	uint64_t begin = walker->resume.clock, first = walker->decoder.clock;
	if (first - (carried.value - carried.last_step) < low_mask(DAMAGE_BITS) ||
	    (walker->head.has_wide_end && !walker_is_past_end(walker, first)))
		return false;
	uint64_t begin_mask = mask_in(packet->class->packet_context);
	uint64_t event_mask = mask_in(packet->class->event_header);
	uint64_t before = carried.value - carried.last_step, next = begin_mask ? begin : first;
	uint64_t mask = begin_mask ? begin_mask : event_mask;
	bool blames_begin = !carried.last_step || !saves_wrap(before, next, mask);
	if (blames_begin) {
		before = carried.value;
		next = first;
		mask = event_mask;
		if (!begin_mask || !saves_wrap(before, next, mask))
			return false;
	}
	uint64_t pace = find_pace(walker);
	if (!step_goes_on((next - before) & mask, mask, pace))
		return true;
	packet->clock = before;
	packet->has_damaged_begin = blames_begin;
	return true;
}

struct carried_clock carried_clock_after(const struct walker *walker)
{
	uint64_t clock = walker->decoder.clock;
	bool is_in_range = walker->has_range && !walker_is_past_end(walker, clock);
	return (struct carried_clock){ clock, is_in_range ? 0 : walker->last_step };
}
