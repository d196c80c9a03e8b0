/*
 * For the walker: judges narrow timestamps. One that is below the one before has wrapped, as a
 * rule. But if it is out of order or damaged, that rule would add a wrap to all later times.
 */
#ifndef CTFFS_TRACE_WALKER_STAMPS_H
#define CTFFS_TRACE_WALKER_STAMPS_H

#include "trace/walker_state.h"

/* A step is unlike others if it is this many times as long. */
#define UNLIKE 8

static inline bool step_leaps(uint64_t step, uint64_t slight, uint64_t usual)
{
	return step > slight && step / UNLIKE > usual;
}

/* Once a packet is entered. */
void walker_limit_steps(struct walker *walker);

/* Whether no timestamp needs judging after @step, if the one before it was @last_step. */
static inline bool walker_step_is_usual(const struct walker *walker, uint64_t step,
					uint64_t last_step)
{
	return step <= walker->longest_step && !step_leaps(step, walker->slight_step, last_step);
}

/*
 * Whether headers have a form with a whole timestamp too, as LTTng's do. Their writer takes that
 * for any step that a narrow one would get wrong, so only the packet's range can fault a narrow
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

struct stamp_damage {
	bool found;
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
