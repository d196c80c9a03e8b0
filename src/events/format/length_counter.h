/* Adds up, by class, how many events there are and how long their lines are. Not thread-safe. */
#ifndef CTFFS_FORMAT_LENGTH_COUNTER_H
#define CTFFS_FORMAT_LENGTH_COUNTER_H

#include "event/event.h"
#include "format/line_formats.h"
#include "format/stamp.h"
#include "format/totals.h"

/*
 * Plain bodies of a class are measured this many at a time, which spreads the cost of each field.
 */
enum { MOST_WAITING = 61 };

/* One class's events in the current packet. */
struct class_counter {
	const struct length_program *program;
	uint64_t weight; /* of the class and the packet: roughly how long a line is */
	uint64_t count;
	struct lengths lengths;
	uint32_t class;
	/* Within length_counter_add_batch(): plain bodies, to be measured together. */
	uint32_t waiting_count;
	const uint8_t *waiting[MOST_WAITING];
};

struct length_counter {
	struct line_formats *formats;
	uint32_t first_class;
	struct stamp_digits digits; /* of every event in the class counters */
	struct buffer scratch;

	/* Of the current packet. */
	uint32_t *class_counter_of; /* by class: an index into @class_counters, or 0 for none */
	VECTOR(struct class_counter) class_counters;
	uint64_t largest_weight; /* of any class counter */
	bool has_clock;
	struct lengths packet;
	uint64_t packet_weight;

	struct totals_by_class totals; /* of the packets before */
};

/* For the events of one trace. */
void length_counter_init(struct length_counter *counter, struct line_formats *formats,
			 uint32_t first_class, size_t class_count, int64_t origin);
void length_counter_deinit(struct length_counter *counter);

/* Before adding @event, if it is the first of its packet to be added. See head_weight(). */
void length_counter_start_packet(struct length_counter *counter, const struct event *event,
				 uint64_t weight);

/* For length_counter_add(). */
uint32_t length_counter_add_class_counter(struct length_counter *counter, uint32_t class);

/* Likewise: for a @time that counter->digits do not cover. */
void length_counter_change_digits(struct length_counter *counter, int64_t time);

/* Returns roughly how long its line is, not counting its arrays. */
static ALWAYS_INLINE uint64_t length_counter_add(struct length_counter *counter,
						 const struct event *event)
{
	if (unlikely(!stamp_digits_cover(&counter->digits, event->time)))
		length_counter_change_digits(counter, event->time);
	uint32_t index = counter->class_counter_of[event->class - counter->first_class];
	if (unlikely(!index))
		index = length_counter_add_class_counter(counter, event->class);
	struct class_counter *class_counter = &counter->class_counters.items[index];
	class_counter->count++;
	length_program_run_event(class_counter->program, event, &class_counter->lengths,
				 &counter->scratch);
	return class_counter->weight;
}

/*
 * Adds some of the first events of @batch, which is in the current packet, and returns their end.
 * Adds roughly how long their lines are, arrays included, to @weight, and stops before that would
 * reach @limit.
 */
const struct event_ref *length_counter_add_batch(struct length_counter *counter, struct batch batch,
						 uint64_t *weight, uint64_t limit);

/* Ends the packet, and returns the totals so far. Clear them to start again from nothing. */
struct totals_by_class *length_counter_read(struct length_counter *counter);

#endif
