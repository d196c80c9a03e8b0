/*
 * Walks the events of a stream's packets. Not thread-safe.
 *
 * The sort key. Tracers write wrong packet ranges and time can run backwards, so events are not
 * ordered by time itself. A packet's min_key is the running maximum of the first event times up to
 * it. An event's key is the running maximum of times within its packet, held between that packet's
 * min_key and the next one's. So keys never decrease along a stream, the packet table alone says
 * which packets a range of keys is in, and in a healthy stream the key is the time. Without a clock
 * it is TIME_NONE.
 *
 * Damage. An event that cannot be decoded ends its packet, and the walk goes on with the next. An
 * event outside its packet's range may be noise that happens to decode: it counts only if the rest
 * of the packet decodes too. In a stream without packets, it goes on with the next stretch. An
 * event next to the damage there, or anywhere one whose timestamp is damaged, is only reported.
 *
 * Determinism. What a walk yields depends on the bytes alone: not on where it started, on which
 * classes or values are wanted, or on how much was read at a time. The index relies on that.
 */
#ifndef CTFFS_TRACE_WALKER_H
#define CTFFS_TRACE_WALKER_H

#include "trace/walker_state.h"

void walker_init(struct walker *walker);
void walker_deinit(struct walker *walker);

/* Will walk from @from to just before @end. */
void walker_start(struct walker *walker, const struct packet_list *list,
		  const struct resume_point *from, struct stream_pos end);

static inline void walker_start_packets(struct walker *walker, const struct packet_list *list,
					uint32_t first, uint32_t end)
{
	walker_start(walker, list, &(struct resume_point){ .at = { first } },
		     (struct stream_pos){ end });
}

/* Its next read is of @size bytes, and each one after that of twice as many, up to read_size. */
static inline void walker_expect_input(struct walker *walker, size_t size)
{
	walker->next_read = size;
}

/* For walker_next(): finds another batch, or delivers one event itself. False at the walk's end. */
bool walker_advance(struct walker *walker);

/* Makes @ref the current event. */
static ALWAYS_INLINE void walker_visit(struct walker *walker, const struct event_ref *ref)
{
	walker->next_ref = ref + 1;
	event_set_ref(&walker->event, ref, walker->values.slots.items);
	walker->resume.key = ref->time;
	walker->resume.at.bit = decoder_bit_of(&walker->decoder, ref->address);
	walker->resume.clock = ref->clock;
	walker->event_end = walker->resume.at.bit + (uint64_t)ref->size * 8;
	walker->weight = ref->bytes ? 0 : ref->weight;
}

/* Decodes the next wanted event. After false, see walker_finish(). */
static ALWAYS_INLINE bool walker_next(struct walker *walker)
{
	if (unlikely(walker->next_ref == walker->refs_end)) {
		if (!walker_advance(walker))
			return false;
		if (walker->next_ref == walker->refs_end)
			return true;
	}
	walker_visit(walker, walker->next_ref);
	return true;
}

typedef bool accept_fn(void *arg, struct event *event);

/* Likewise, but passes over the events that @accept refuses, unless it is NULL. */
static ALWAYS_INLINE bool walker_next_accepted(struct walker *walker, accept_fn *accept, void *arg)
{
	while (walker_next(walker)) {
		if (likely(!accept) || accept(arg, &walker->event))
			return true;
	}
	return false;
}

/*
 * The next events that are known already, if any. They are in the current event's packet, and
 * their times are their keys. Whoever takes some in one go tells walker_pass().
 */
static inline struct batch walker_batch(const struct walker *walker)
{
	return (struct batch){ walker->next_ref, walker->refs_end, walker->values.slots.items };
}

/* As if walker_next() had given the batch's events before @end. */
static inline void walker_pass(struct walker *walker, const struct event_ref *end)
{
	if (end != walker->next_ref)
		walker_visit(walker, end - 1);
}

/* The error that ended the walk, if any. */
static inline struct error *walker_finish(struct walker *walker)
{
	return read_buffer_take_error(&walker->input);
}

/* The position just after the event. */
static inline struct stream_pos walker_event_end(const struct walker *walker)
{
	return (struct stream_pos){ walker->resume.at.packet, walker->event_end };
}

/* Skips what is left, so that decoder.clock and walker.key are as after the last event. */
void walker_skip_all(struct walker *walker);

#endif
