/* The walker's types, which its source files share. See walker.h for how to use it. */
#ifndef CTFFS_TRACE_WALKER_STATE_H
#define CTFFS_TRACE_WALKER_STATE_H

#include "event/event.h"
#include "trace/key_ranges.h"
#include "trace/packet_list.h"
#include "trace/read_buffer.h"

/* Fits a core's own cache beside what is rendered from it, and holds a block in one read. */
#define DEFAULT_READ_SIZE (128 * KIB)

struct stream_pos {
	uint32_t packet;
	uint64_t bit; /* 0 is before the packet's first event */
};

static inline int stream_pos_compare(struct stream_pos a, struct stream_pos b)
{
	return a.packet != b.packet ? COMPARE(a.packet, b.packet) : COMPARE(a.bit, b.bit);
}

/* All that it takes to walk on from an event. */
struct resume_point {
	struct stream_pos at;
	uint64_t clock; /* before the event */
	int64_t key; /* the event's */
	bool trusted; /* the rest of the packet is known to decode */
};

/*
 * What the quick loop remembers, by event id, of the classes met so far whose body is plain: one
 * run of fields at fixed places.
 */
struct plain_bodies {
	/* It starts again when one of these changes. */
	const struct stream_code *stream;
	const bool *wanted;
	uint32_t first_class;

	size_t count;
	struct plain_body *items;
	const struct op **ops; /* NULL for an id that is not known to be plain */
};

/* Appends the class and values of @event as text. */
typedef void describe_fn(void *arg, const struct event *event, struct buffer *out);

struct walker {
	/* Options, which walker_start() leaves alone. Other events are skipped, not decoded. */
	const bool *wanted; /* by catalog class; NULL for all */
	int64_t from_key, until_key; /* both included */
	bool skips_values; /* events come with a class and a time, and no values to read */
	size_t read_size;
	bool believes_stamps; /* every narrow timestamp that falls has wrapped */
	bool takes_suspects; /* none is held against later times; see walker_wraps.c */
	struct problems *problems; /* or NULL */
	describe_fn *describe; /* for the problem of an event that is left out; or NULL */
	void *describe_arg;
	/* Or NULL: where damage may have cost events. Before the walk's first, from INT64_MIN. */
	struct key_ranges *gaps;

	/* After walker_next(). */
	struct event event;
	struct resume_point resume;
	uint64_t event_end; /* in bits */
	/* What its arrays add to the length of its line, roughly; see LIMIT_EVENT_WEIGHT. */
	uint64_t weight;
	/* Since walker_start(), some packet was left early, other than by being cut. */
	bool damaged;
	/* The walk has ended at an event after @until_key, and @resume is at that event. */
	bool passed_until_key;

	struct packet_list list;
	struct packet_reader packets; /* of @list */
	uint64_t end_offset; /* of the packet that @end is in, if it is within one */
	const struct file *end_file; /* likewise; else NULL */
	struct stream_pos end;
	struct decoder decoder;
	struct values values, packet_values;
	struct read_buffer input;
	size_t next_read; /* see walker_expect_input() */

	/* The packet being walked. */
	struct packet packet;
	size_t stretch; /* the one being walked, if it has stretches */
	uint64_t origin; /* the offset in the file of bit 0 */
	bool loaded;
	bool incomplete; /* damage has cost its last events */
	bool lacks_event; /* one was left out for its timestamp, and none has come since */
	int64_t key_before; /* of the walk's last event in earlier packets, if there are @gaps */
	struct head head;
	struct buffer head_bytes; /* then its content, if it is packed */
	uint64_t content_end; /* in bits */
	uint64_t stop; /* no event that starts at this bit or later is walked */
	int64_t key; /* of the last event read, wanted or not */
	int64_t max_key; /* the next packet's min_key */
	bool has_range; /* its own begin and end are there, and in order */
	struct packet_wraps wraps;
	bool seeks_suspects; /* later times may show one to be damaged */
	/* Of the clock, to the last event. UINT64_MAX where a walk resumes, at a believed event. */
	uint64_t last_step;
	uint64_t sure_start, sure_end; /* as a stretch has them */

	/*
	 * For the quick loop, which counts in cycles and bytes. It takes events that end before
	 * @quick_end, for as long as the clock only goes forward and not past @last_cycle.
	 */
	uint64_t quick_end; /* 0 unless the clock is at the key, and in the packet's range */
	uint64_t last_cycle, first_wanted_cycle;
	/* See walker_stamps.h. */
	uint64_t narrow_mask; /* of the narrowest timestamp that is judged, or UINT64_MAX */
	uint64_t slight_step, longest_step;
	uint64_t suspect_mask; /* all ones if it @seeks_suspects, else 0 */
	const bool *wanted_here; /* by class of this trace */
	/* If @counts_ns, a time is this plus the clock. Else 0: times are converted later. */
	uint64_t time_offset;
	bool counts_ns;
	struct plain_bodies bodies;
	/* The batch: the events that the loop found last, and those still to come. */
	struct event_ref *refs;
	size_t ref_room;
	const struct event_ref *next_ref, *refs_end;
};

/* Nothing more is read from the current packet. */
static inline void walker_leave_packet(struct walker *walker)
{
	walker->stop = walker->quick_end = 0;
}

#endif
