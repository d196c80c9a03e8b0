/* For the walker: the loop that finds healthy events a batch at a time. */
#ifndef CTFFS_TRACE_WALKER_QUICK_H
#define CTFFS_TRACE_WALKER_QUICK_H

#include "trace/walker_state.h"

/* Once a packet is entered. */
void walker_prepare_quick(struct walker *walker);

/* Returns true if it has found a batch. */
bool walker_walk_quickly(struct walker *walker);

static inline bool walker_wants(const struct walker *walker, const struct event_code *code)
{
	return !walker->wanted_here || walker->wanted_here[code->index];
}

/* Lets the quick loop go on, if it can, after an event that had @time at @clock. */
void walker_resume_quick(struct walker *walker, int64_t time, uint64_t clock);

/* Appends the values of a @wanted body to walker->values, and skips any other. */
static inline enum fault walker_decode_body(struct walker *walker, const struct event_code *code,
					    bool wanted)
{
	struct decoder *decoder = &walker->decoder;
	decoder->weight = decoder->empty_elements = 0;
	return wanted && !walker->skips_values
		       ? decoder_append(decoder, &code->body, code->slot_count)
		       : decoder_skip(decoder, &code->body);
}

#endif
