#include "trace/walker_stamps.h"

#include "base/limits.h"

/* With fewer bits, healthy timestamps often look damaged. */
#define DAMAGE_BITS 24

/* So many events in a row may be damaged or read from a wrong byte, and so many steps after them
 * show the pace. */
#define MOST_DAMAGED 8
#define PACE_STEPS 4

static bool is_judged(const struct walker *walker, uint64_t mask, unsigned int least_bits)
{
	return !walker->believes_stamps && mask >= low_mask(least_bits) && mask != UINT64_MAX;
}

void walker_limit_steps(struct walker *walker)
{
	const struct quick_header *header = &walker->head.code->quick;
	walker->slight_step = walker->longest_step = UINT64_MAX;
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
	struct walker *walker;
	uint64_t mask;
	uint64_t clocks[1 + MOST_DAMAGED + PACE_STEPS];
	size_t count;
	bool ended;
	uint64_t needed;
};

/* Returns whether there is a clock at @index. */
static bool look_at(struct lookahead *ahead, size_t index)
{
	struct walker *walker = ahead->walker;
	struct decoder *decoder = &walker->decoder;
	while (ahead->count <= index && !ahead->ended) {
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

struct stamp_damage walker_stamp_damage(struct walker *walker, const struct field_class *stamp,
					uint64_t before, uint64_t after)
{
	struct stamp_damage damage = { 0 };
	uint64_t mask = stamp_mask(stamp);
	if (after < before || !is_judged(walker, mask, DAMAGE_BITS))
		return damage;
	bool is_outside =
		walker->has_range && walker->head.has_wide_end && walker_is_past_end(walker, after);
	bool leaps = !walker_has_wide_form(walker) && before &&
		     step_leaps(after - before, mask / SLIGHT_STEP, walker->last_step);
	if (!is_outside && !leaps)
		return damage;

	struct decoder *decoder = &walker->decoder;
	const struct decoder saved = *decoder;
	struct lookahead ahead = { walker, mask, { after }, 1 };
	for (size_t i = 1; !damage.found && i <= MOST_DAMAGED && look_at(&ahead, i); i++) {
		if (!is_outside &&
		    is_like(ahead.clocks[i] - ahead.clocks[i - 1], after - before, mask))
			break;
		damage.next_clock = before + ((ahead.clocks[i] - before) & mask);
		if (damage.next_clock != ahead.clocks[i])
			damage.found =
				(is_outside && !walker_is_past_end(walker, damage.next_clock)) ||
				(leaps && leaps_back(&ahead, before, i));
	}
	*decoder = saved;
	if (ahead.needed && (ahead.needed - saved.bit) / 8 < LIMIT_EVENT_BYTES)
		return (struct stamp_damage){ .needed = ahead.needed };
	return damage;
}
