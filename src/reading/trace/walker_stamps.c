#include "trace/walker_stamps.h"

#include "base/limits.h"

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

bool walker_wraps_fit(const struct walker *walker, uint64_t slack)
{
	uint64_t last = walker->wraps.last_clock;
	if (walker->has_range)
		return !walker_is_past_end(walker, last - MIN(last, slack));
	/* After a pause of a whole wrap, the next packet would have room for one too many. */
	const struct stream_class *class = walker->head.code->class;
	const struct field_class *stamp = field_find_role(class->event_header, ROLE_CLOCK);
	int64_t next = walker_latest_time(walker);
	return stamp && next != INT64_MAX && time_of(class->clock, last) <= next &&
	       time_of(class->clock, last + stamp_mask(stamp)) >= next;
}

static bool seeks_suspects(const struct walker *walker)
{
	if (walker->believes_stamps || walker->takes_suspects || walker->packet.stretches ||
	    (walker->wraps.is_known && !walker->wraps.damaged_count))
		return false;
	return walker_has_wide_form(walker) || walker_latest_time(walker) != INT64_MAX;
}

void walker_limit_steps(struct walker *walker)
{
	const struct quick_header *header = &walker->head.code->quick;
	walker->slight_step = judges_wide_stamps(walker) ? WIDE_LEAP : UINT64_MAX;
	walker->narrow_mask = UINT64_MAX;
	bool is_confirmed = walker->wraps.is_sound && walker_wraps_fit(walker, 0);
	for (uint32_t i = 0; i < header->form_count && !is_confirmed; i++) {
		uint64_t mask = header->layout.forms[i].stamp.mask;
		if (is_judged(walker, mask, SLIGHT_FALL_BITS))
			walker->narrow_mask = MIN(walker->narrow_mask, mask);
		if (is_judged(walker, mask, DAMAGE_BITS) && !walker_has_wide_form(walker))
			walker->slight_step = MIN(walker->slight_step, mask / SLIGHT_STEP);
	}
	bool is_narrow = walker->narrow_mask != UINT64_MAX;
	walker->longest_step =
		walker->narrow_mask - (is_narrow ? walker->narrow_mask / SLIGHT_STEP : 0);
	walker->seeks_suspects = seeks_suspects(walker);
	walker->suspect_mask = walker->seeks_suspects && is_narrow ? UINT64_MAX : 0;
}

/* Each step of the pace may pass over an event. */
#define MOST_AHEAD (1 + MOST_DAMAGED + 2 * PACE_STEPS)

/* The clocks of the event that is judged, and of those after it as far as they have been read. */
struct lookahead {
	const struct walker *walker;
	struct decoder *decoder; /* room for a copy of the walker's, which most events never need */
	uint64_t mask;
	uint64_t clocks[MOST_AHEAD];
	bool has_zero_id[MOST_AHEAD];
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
		if (ahead->ended)
			break;
		ahead->has_zero_id[ahead->count] = !decoder_role(decoder, ROLE_EVENT_CLASS_ID, 1);
		ahead->clocks[ahead->count++] = decoder->clock;
	}
	return index < ahead->count;
}

/*
 * Of the steps after the event at @index, passing over one pause and any single damaged timestamp.
 * UINT64_MAX if there is none.
 */
static uint64_t pace_after(struct lookahead *ahead, size_t index)
{
	const uint64_t *clocks = ahead->clocks;
	uint64_t longest = 0, second = 0;
	size_t count = 0;
	for (; count < PACE_STEPS && look_at(ahead, index + 1); count++) {
		uint64_t before = clocks[index++];
		index += look_at(ahead, index + 1) &&
			 stamp_is_suspect(ahead->mask, before, clocks[index], clocks[index + 1]);
		uint64_t step = (clocks[index] - before) & ahead->mask;
		second = MAX(second, MIN(step, longest));
		longest = MAX(longest, step);
	}
	return !count ? UINT64_MAX : count == PACE_STEPS ? second : longest;
}

/* Whether time leaps away from @before, and has leapt back to it by the event at @index. */
static bool leaps_back(struct lookahead *ahead, uint64_t before, size_t index)
{
	uint64_t slight = ahead->mask / SLIGHT_STEP;
	uint64_t pace = pace_after(ahead, index);
	/* At a packet's end, a short step before has to do. */
	uint64_t last_step = ahead->walker->last_step;
	if (pace == UINT64_MAX && last_step && last_step < slight / UNLIKE)
		pace = last_step;
	uint64_t back = 0;
	for (size_t i = 0; i < index; i++) {
		uint64_t step = ahead->clocks[i + 1] - ahead->clocks[i];
		back = MAX(back, step);
		/*
		 * A step at the usual pace shows a burst of events between two true pauses. But
		 * events that are read from a wrong byte can make one too, where zeros are an id.
		 */
		if (step && step / UNLIKE <= pace && !ahead->has_zero_id[i + 1])
			return false;
	}
	return step_leaps(MIN(ahead->clocks[0] - before, back), slight, pace) &&
	       step_goes_on((ahead->clocks[index] - before) & ahead->mask, ahead->mask, pace);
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
	/* In a longer packet, sound events may be outside because of damage long before them. */
	bool is_outside = walker_has_wide_range(walker) && walker_is_past_end(walker, clocks[0]) &&
			  walker->head.end_clock - walker->head.begin_clock <= mask;
	bool leaps = !walker_has_wide_form(walker) && before &&
		     step_leaps(clocks[0] - before, mask / SLIGHT_STEP, walker->last_step);
	for (size_t i = 1; (is_outside || leaps) && i <= MOST_DAMAGED && look_at(ahead, i); i++) {
		if (!is_outside &&
		    step_is_like(clocks[i] - clocks[i - 1], clocks[0] - before, mask))
			break;
		uint64_t direct = clock_advance(before, clocks[i], mask);
		if (direct != clocks[i] && ((is_outside && !walker_is_past_end(walker, direct)) ||
					    (leaps && leaps_back(ahead, before, i))))
			return i;
	}
	return 0;
}

static bool is_suspect(struct lookahead *ahead, uint64_t before)
{
	const struct walker *walker = ahead->walker;
	if (!walker->seeks_suspects || ahead->mask == UINT64_MAX ||
	    !stamp_is_suspect(ahead->mask, before, ahead->clocks[0], UINT64_MAX))
		return false;
	struct decoder next = walker->decoder;
	next.needed = 0;
	uint64_t mask = header_skip_stamp(&next, walker->head.code);
	if (!mask && next.needed > next.end && next.needed <= walker->content_end)
		ahead->needed = MAX(ahead->needed, next.needed);
	return mask == ahead->mask && stamp_is_suspect(mask, before, ahead->clocks[0], next.clock);
}

struct stamp_damage walker_stamp_damage(const struct walker *walker,
					const struct field_class *stamp, uint64_t before,
					uint64_t after)
{
	if (after <= before)
		return (struct stamp_damage){ 0 };
	struct decoder copy;
	struct lookahead ahead = { walker, &copy, stamp_mask(stamp), { after }, .count = 1 };
	size_t index = ahead.mask == UINT64_MAX ? find_wide_return(&ahead, before)
						: find_narrow_return(&ahead, before);
	bool suspect = is_suspect(&ahead, before);
	if (ahead.needed && (ahead.needed - walker->decoder.bit) / 8 < LIMIT_EVENT_BYTES)
		return (struct stamp_damage){ .needed = ahead.needed };
	return (struct stamp_damage){ index, suspect };
}
