/*
 * For the walker: judges narrow timestamps. One that is below the one before has wrapped, as a
 * rule. But if it is out of order or damaged, that rule would add a wrap to all later times.
 */
#ifndef CTFFS_TRACE_WALKER_STAMPS_H
#define CTFFS_TRACE_WALKER_STAMPS_H

#include "trace/walker_state.h"

/* With fewer bits, healthy timestamps often look damaged. */
#define DAMAGE_BITS 24

/* So many events in a row may be damaged or read from a wrong byte. */
#define MOST_DAMAGED 8
/* So many steps after them show the pace. */
#define PACE_STEPS 4

/* A step is unlike others if it is this many times as long. */
#define UNLIKE 8

/* One comparison, since in a slow stream each of two would go either way. */
static inline bool step_leaps(uint64_t step, uint64_t slight, uint64_t usual)
{
	return step / UNLIKE > MAX(slight / UNLIKE, usual);
}

/* A later @step like the @leap shows a slow stream, unless it is as long as noise would make it. */
static inline bool step_is_like(uint64_t step, uint64_t leap, uint64_t mask)
{
	return step >= leap / UNLIKE && step < mask / (2 * UNLIKE);
}

/*
 * Whether time goes on at its @pace, if it makes this @step past damage. At a slower pace, true
 * pauses would too often add up to a wrap and such a step.
 */
static inline bool step_goes_on(uint64_t step, uint64_t mask, uint64_t pace)
{
	return pace < mask / (4 * UNLIKE) &&
	       step <= MIN(MAX(mask / SLIGHT_STEP, UNLIKE * pace), mask / (2 * UNLIKE));
}

/* Whether the @next would have a wrap less without the timestamp that gives @clock. */
static inline bool stamp_is_suspect(uint64_t mask, uint64_t before, uint64_t clock, uint64_t next)
{
	return mask >= low_mask(SLIGHT_FALL_BITS) && clock > before &&
	       clock - before > mask / SLIGHT_STEP && next - before > mask;
}

/* Once a packet is entered, and again once walker->wraps is known. */
void walker_limit_steps(struct walker *walker);

/* Whether a narrow timestamp's @step may be a slight fall, or make a suspect of the one before. */
static inline bool walker_step_is_long(const struct walker *walker, uint64_t step,
				       uint64_t last_step)
{
	return step + (last_step & walker->suspect_mask) > walker->longest_step;
}

/*
 * Whether headers have a form with a whole timestamp too, as LTTng's do. Their writer takes that
 * for any step that a narrow one would get wrong, so only a later whole time can fault a narrow
 * one.
 */
static inline bool walker_has_wide_form(const struct walker *walker)
{
	const struct quick_header *header = &walker->head.code->quick;
	return header->form_count && (header->layout.forms[0].stamp.mask == UINT64_MAX ||
				      header->layout.forms[1].stamp.mask == UINT64_MAX);
}

static inline bool walker_is_past_end(const struct walker *walker, uint64_t clock)
{
	return time_of(walker->head.code->class->clock, clock) >
	       MAX(walker->head.end, walker->packet.end);
}

static inline bool walker_has_wide_range(const struct walker *walker)
{
	return walker->has_range && walker->head.has_wide_end;
}

/* What no event of the packet is later than, by a whole timestamp; else INT64_MAX. */
static inline int64_t walker_latest_time(const struct walker *walker)
{
	const struct head *head = &walker->head;
	bool has_only_end = head->begin == TIME_NONE && head->end != TIME_NONE &&
			    head->has_wide_end && head->end_clock > head->begin_clock;
	if (walker_has_wide_range(walker) || has_only_end)
		return MAX(head->end, walker->packet.end);
	bool goes_on = head->has_wide_begin && walker->max_key > walker->packet.min_key;
	return goes_on ? walker->max_key : INT64_MAX;
}

/* Once walker->wraps is known; see walker_confirms_wrap(). */
bool walker_wraps_fit(const struct walker *walker, uint64_t slack);

struct stamp_damage {
	bool found;
	bool is_suspect; /* see walker_adds_wrap() */
	uint64_t needed; /* unless 0, it takes the bits up to here to tell */
};

/*
 * An event's @stamp takes the clock from @before to @after. Finds out whether the next events go on
 * from @before instead. The decoder is at the first of them.
 */
struct stamp_damage walker_stamp_damage(const struct walker *walker,
					const struct field_class *stamp, uint64_t before,
					uint64_t after);

#endif
