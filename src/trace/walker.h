/*
 * Walks the events of a stream's packets. One thread's.
 *
 * The sort key. Tracers write wrong packet ranges and time can run backwards, so events are not
 * ordered by time itself. A packet's floor is the running maximum of the first event times up to
 * it. An event's key is the running maximum of times within its packet, held between that packet's
 * floor and the next one's. So keys never decrease along a stream, the packet table alone says
 * which packets a range of keys is in, and in a healthy stream the key is the time. Without a clock
 * it is TIME_NONE.
 *
 * Damage. An event that cannot be decoded ends its packet, and the walk goes on with the next. An
 * event outside its packet's range may be noise that happens to decode: it counts only if the rest
 * of the packet decodes too.
 *
 * Determinism. What a walk yields depends on the bytes alone: not on where it started, on which
 * classes are wanted, or on how much was read at a time. The index relies on that.
 */
#ifndef CTFFS_TRACE_WALKER_H
#define CTFFS_TRACE_WALKER_H

#include "format/event.h"
#include "trace/packet.h"
#include "trace/window.h"

struct position {
	uint32_t packet;
	uint64_t bit; /* 0 is before the packet's first event */
};

static inline int position_compare(struct position a, struct position b)
{
	return a.packet != b.packet ? COMPARE(a.packet, b.packet) : COMPARE(a.bit, b.bit);
}

/* All that it takes to walk on from an event. */
struct bookmark {
	struct position at;
	uint64_t clock; /* before the event */
	int64_t key; /* the event's */
	bool trusted; /* the rest of the packet is known to decode */
};

/* What a walk is over. */
struct route {
	const struct schema *schema;
	uint32_t first_class; /* the trace's, in the catalog */
	const struct packet *packets;
	uint32_t packet_count;
};

/* How the quick loop gets past an event of some id. */
struct stride {
	uint32_t bytes; /* of the body, if it needs no padding */
	uint32_t class; /* in the catalog */
};

/* By id, for the classes met so far that are plain. */
struct strides {
	/* What they hold for. */
	const struct stream_code *stream;
	const bool *wanted;
	uint32_t first_class;

	size_t count;
	struct stride *items;
	const struct op **plains;
};

struct walker {
	/* Options, which walker_start() leaves alone. Other events are skipped, not decoded. */
	const bool *wanted; /* by catalog class; NULL for all */
	int64_t from_key, until_key; /* both included */
	size_t read_size;
	struct problems *problems; /* or NULL */

	/* After walker_next(). */
	struct event event;
	struct bookmark mark;
	uint64_t event_end; /* in bits */
	/* Of its arrays; see LIMIT_EVENT_WEIGHT. */
	uint64_t weight;
	/* Since walker_start(), some packet was left early, other than by being cut. */
	bool damaged;

	struct route route;
	struct position end;
	struct decoder decoder;
	struct values values, packet_values;
	struct window window;

	/* The packet being walked. */
	const struct packet *packet;
	bool loaded;
	struct head head;
	struct buffer head_bytes; /* then its content, if it is packed */
	uint64_t content_end, stop; /* bits */
	int64_t key, ceiling;
	bool has_range;

	/*
	 * For the quick loop, which counts in cycles and bytes. It takes events that end before
	 * @quick_end, for as long as the clock only goes forward and not past @last_cycle.
	 */
	uint64_t quick_end; /* 0 unless the clock is at the key, and in the packet's range */
	uint64_t last_cycle, first_wanted_cycle;
	const bool *wanted_here; /* by class of this trace */
	/* If @counts_ns, a time is this plus the clock. Else it is 0, and spots are converted. */
	uint64_t time_offset;
	bool counts_ns;
	struct strides strides;
	struct spot *spots;
	size_t spot_room;
	const struct spot *next_spot, *spots_end;
};

void walker_init(struct walker *walker);
void walker_deinit(struct walker *walker);

/* Will walk from @from to just before @end. */
void walker_start(struct walker *walker, const struct route *route, const struct bookmark *from,
		  struct position end);

static inline void walker_start_packets(struct walker *walker, const struct route *route,
					uint32_t first, uint32_t end)
{
	walker_start(walker, route, &(struct bookmark){ .at = { first } },
		     (struct position){ end });
}

/* For walker_next(): finds more spots, or delivers one event itself. False at the walk's end. */
bool walker_advance(struct walker *walker);

/* Makes @spot the current event. */
static ALWAYS_INLINE void walker_visit(struct walker *walker, const struct spot *spot)
{
	walker->next_spot = spot + 1;
	walker->event.class = spot->class;
	walker->event.time = walker->mark.key = spot->time;
	walker->mark.at.bit = decoder_bit_of(&walker->decoder, spot->address);
	walker->mark.clock = spot->clock;
	walker->event_end = walker->mark.at.bit + (uint64_t)spot->size * 8;
	walker->weight = spot->bytes ? 0 : spot->weight;
	walker->event.bytes = spot->bytes;
	walker->event.slots = walker->values.slots.items + (spot->bytes ? 0 : spot->slot);
	walker->event.unloaded = spot->bytes ? spot->run : NULL;
}

/* Decodes the next wanted event. After false, see walker_finish(). */
static ALWAYS_INLINE bool walker_next(struct walker *walker)
{
	if (unlikely(walker->next_spot == walker->spots_end)) {
		if (!walker_advance(walker))
			return false;
		if (walker->next_spot == walker->spots_end)
			return true;
	}
	walker_visit(walker, walker->next_spot);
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
	return (struct batch){ walker->next_spot, walker->spots_end, walker->values.slots.items };
}

/* As if walker_next() had given the batch's events before @end. */
static inline void walker_pass(struct walker *walker, const struct spot *end)
{
	if (end != walker->next_spot)
		walker_visit(walker, end - 1);
}

/* The error that ended the walk, if any. */
static inline struct error *walker_finish(struct walker *walker)
{
	return window_take_error(&walker->window);
}

/* The position just after the event. */
static inline struct position walker_event_end(const struct walker *walker)
{
	return (struct position){ walker->mark.at.packet, walker->event_end };
}

/* Skips what is left, so that decoder.clock and @key are as after the last event. */
void walker_skip_all(struct walker *walker);

#endif
