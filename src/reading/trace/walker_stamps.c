#include "trace/walker_stamps.h"

#include "base/limits.h"

/* With fewer bits, healthy timestamps often look damaged. */
#define DAMAGE_BITS 24

/* So many events in a row may be damaged or read from a wrong byte, and so many steps after them
 * show the pace. */
#define MOST_DAMAGED 8
#define PACE_STEPS 4

/* Four seconds at 1 GHz. No writer is so far out of order. */
#define WIDE_LEAP (UINT64_C(1) << 32)

/* A whole timestamp adds no wrap. But with no next packet, it would raise all later sort keys. */
static bool judges_wide_stamps(const struct walker *walker)
{
	const struct quick_header *header = &walker->head.code->quick;
	return !walker->believes_stamps && !walker->head.total_bits && header->form_count &&
	       (header->layout.forms[0].stamp.mask & header->layout.forms[1].stamp.mask) ==
		       UINT64_MAX;
}

static bool is_judged(const struct walker *walker, uint64_t mask, unsigned int least_bits)
{
	return !walker->believes_stamps && mask >= low_mask(least_bits) && mask != UINT64_MAX;
}

void walker_limit_steps(struct walker *walker)
{
	const struct quick_header *header = &walker->head.code->quick;
	walker->slight_step = judges_wide_stamps(walker) ? WIDE_LEAP : UINT64_MAX;
	walker->longest_step = UINT64_MAX;
	for (uint32_t i = 0; i < header->form_count && !walker_has_wide_form(walker); i++) {
		uint64_t mask = header->layout.forms[i].stamp.mask;
		if (is_judged(walker, mask, SLIGHT_FALL_BITS))
			walker->longest_step = MIN(walker->longest_step, mask - mask / SLIGHT_STEP);
		if (is_judged(walker, mask, DAMAGE_BITS))
			walker->slight_step = MIN(walker->slight_step, mask / SLIGHT_STEP);
	}
}

/* The clocks of the event that is judged, and of those after it as far as they have been read. */
struct lookahead {
	const struct walker *walker;
	struct decoder *decoder; /* room for a copy of the walker's, which most events never need */
	uint64_t mask;
	uint64_t clocks[1 + MOST_DAMAGED + PACE_STEPS];
	size_t count;
	bool ended;
	uint64_t needed;
};

/* Returns whether there is a clock at @index. */
static bool look_at(struct lookahead *ahead, size_t index)
{
	const struct walker *walker = ahead->walker;
	struct decoder *decoder = ahead->decoder;
	while (ahead->count <= index && !ahead->ended) {
		if (ahead->count == 1)
			*decoder = walker->decoder;
		enum fault fault = event_skip(decoder, walker->head.code);
		if (fault == FAULT_SHORT && decoder->needed <= walker->content_end)
			ahead->needed = decoder->needed;
		ahead->ended = fault || !decoder_saw(decoder, ROLE_CLOCK) ||
			       !decoder_role(decoder, ROLE_CLOCK, 0);
		if (!ahead->ended)
			ahead->clocks[ahead->count++] = decoder->clock;
	}
	return index < ahead->count;
}

/* Of the steps after the event at @index, passing over one pause. UINT64_MAX if there is none. */
static uint64_t pace_after(struct lookahead *ahead, size_t index)
{
	uint64_t longest = 0, second = 0;
	size_t count = 0;
	for (; count < PACE_STEPS && look_at(ahead, index + count + 1); count++) {
		uint64_t step = ahead->clocks[index + count + 1] - ahead->clocks[index + count];
		second = MAX(second, MIN(step, longest));
		longest = MAX(longest, step);
	}
	return !count ? UINT64_MAX : count == PACE_STEPS ? second : longest;
}

/* Whether time leaps away from @before, and has leapt back to it by the event at @index. */
static bool leaps_back(struct lookahead *ahead, uint64_t before, size_t index)
{
	uint64_t slight = ahead->mask / SLIGHT_STEP;
	uint64_t back = 0;
	for (size_t i = 0; i < index; i++)
		back = MAX(back, ahead->clocks[i + 1] - ahead->clocks[i]);
	uint64_t leap = MIN(ahead->clocks[0] - before, back);
	uint64_t step = (ahead->clocks[index] - before) & ahead->mask;
	uint64_t pace = pace_after(ahead, index);
	return step_leaps(leap, slight, pace) && step <= MAX(slight, UNLIKE * pace);
}

/* A later @step like the @leap shows a slow stream, unless it is as long as noise would make it. */
static bool is_like(uint64_t step, uint64_t leap, uint64_t mask)
{
	return step >= leap / UNLIKE && step < mask / (2 * UNLIKE);
}

/* Each of these returns the index of the event at which time goes on from @before; or 0. */

static size_t find_wide_return(struct lookahead *ahead, uint64_t before)
{
	uint64_t leap = ahead->clocks[0] - before;
	if (!before || !step_leaps(leap, WIDE_LEAP, ahead->walker->last_step) ||
	    !judges_wide_stamps(ahead->walker))
		return 0;
	for (size_t i = 1; i <= MOST_DAMAGED && look_at(ahead, i); i++) {
		if (ahead->clocks[i] - before < leap / UNLIKE)
			return i;
	}
	return 0;
}

static size_t find_narrow_return(struct lookahead *ahead, uint64_t before)
{
	const struct walker *walker = ahead->walker;
	const uint64_t *clocks = ahead->clocks, mask = ahead->mask;
	if (!is_judged(walker, mask, DAMAGE_BITS))
		return 0;
	bool is_outside = walker->has_range && walker->head.has_wide_end &&
			  walker_is_past_end(walker, clocks[0]);
	bool leaps = !walker_has_wide_form(walker) && before &&
		     step_leaps(clocks[0] - before, mask / SLIGHT_STEP, walker->last_step);
	for (size_t i = 1; (is_outside || leaps) && i <= MOST_DAMAGED && look_at(ahead, i); i++) {
		if (!is_outside && is_like(clocks[i] - clocks[i - 1], clocks[0] - before, mask))
			break;
		uint64_t direct = clock_advance(before, clocks[i], mask);
		if (direct != clocks[i] && ((is_outside && !walker_is_past_end(walker, direct)) ||
					    (leaps && leaps_back(ahead, before, i))))
			return i;
	}
	return 0;
}

struct stamp_damage walker_stamp_damage(const struct walker *walker,
					const struct field_class *stamp, uint64_t before,
					uint64_t after)
{
	if (after <= before)
		return (struct stamp_damage){ 0 };
	struct decoder copy;
	struct lookahead ahead = { walker, &copy, stamp_mask(stamp), { after }, 1 };
	size_t index = ahead.mask == UINT64_MAX ? find_wide_return(&ahead, before)
						: find_narrow_return(&ahead, before);
	if (ahead.needed && (ahead.needed - walker->decoder.bit) / 8 < LIMIT_EVENT_BYTES)
		return (struct stamp_damage){ .needed = ahead.needed };
	return (struct stamp_damage){ index };
}
