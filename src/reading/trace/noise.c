#include "trace/noise.h"

static void keep_last(struct walk_end *end)
{
	size_t excess = end->count - MIN(end->count, RECENT_EVENTS);
	end->count -= excess;
	memmove(end->events, end->events + excess, end->count * sizeof(*end->events));
}

/* Forwards or backwards. */
static uint64_t step_of(const struct walk_end *end, size_t index)
{
	uint64_t before = end->events[index].clock, after = end->events[index + 1].clock;
	return after < before ? before - after : after - before;
}

static void find_leap(struct walk_end *end, const struct field_class *stamp)
{
	uint64_t small = stamp ? (stamp_mask(stamp) & STEP_MASK) >> 12 : UINT64_MAX;
	end->believed = end->count;
	for (size_t i = 1; i < end->believed; i++) {
		uint64_t step = step_of(end, i);
		if (i > 1 && i + SUSPECT_EVENTS >= end->count && step > small &&
		    step / OUTLIER > end->pace)
			end->believed = i;
		else if (end->count > SUSPECT_EVENTS)
			end->pace = MAX(end->pace, step & STEP_MASK);
	}
}

bool walk_end_disbelieve(struct walk_end *end, uint64_t clock, uint64_t mask)
{
	uint64_t pace = 0;
	for (size_t i = 1; mask && i < end->believed; pace = MAX(pace, step_of(end, i)), i++) {
		uint64_t elapsed = (clock - end->events[i].clock) & mask;
		if (step_of(end, i) > elapsed && elapsed / (2 * RECENT_EVENTS) < pace) {
			end->believed = i;
			end->pace = pace & STEP_MASK;
			return true;
		}
	}
	return false;
}

void walk_to_end(struct walker *walker, struct walk_end *ret)
{
	*ret = (struct walk_end){ 0 };
	while (walker_next(walker)) {
		if (!ret->count)
			ret->first_time = walker->event.time;
		if (ret->count == 2 * RECENT_EVENTS)
			keep_last(ret);
		ret->events[ret->count++] =
			(struct recent_event){ walker->resume.at.bit, walker->resume.clock };
		struct batch batch = walker_batch(walker);
		if (batch_size(batch) > RECENT_EVENTS)
			walker_pass(walker, batch.end - RECENT_EVENTS);
	}
	/* Exactly so many, since which others are here depends on the batches. */
	keep_last(ret);
	ret->events[ret->count] =
		(struct recent_event){ walker->decoder.bit, walker->decoder.clock };
	if (!walker->input.error)
		find_leap(ret, field_find_role(walker->head.code->class->event_header, ROLE_CLOCK));
}
