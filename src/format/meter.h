/* Adds up, by class, how many events there are and how long their lines are. One thread's. */
#ifndef CTFFS_FORMAT_METER_H
#define CTFFS_FORMAT_METER_H

#include "format/catalog.h"
#include "format/event.h"
#include "format/stamp.h"
#include "format/tally.h"

/* Enough to make the cost of starting on each field small. */
enum { MOST_WAITING = 61 };

/* One class's events in the current packet. */
struct dial {
	const struct gauge *gauge;
	uint64_t volume; /* roughly how long a line is, whatever its own values are */
	uint64_t count, stamp_digits;
	struct lengths lengths;
	uint32_t class;
	/* Within meter_add_batch(): plain bodies, to be measured together. */
	uint32_t waiting_count;
	const uint8_t *waiting[MOST_WAITING];
};

struct meter {
	struct catalog *catalog;
	uint32_t first_class;
	struct stamp_digits digits;
	struct buffer scratch;

	/* Of the current packet. */
	uint32_t *dial_of; /* by class: an index into @dials; dial 0 is none */
	VECTOR(struct dial) dials;
	uint64_t most_volume; /* of any dial */
	bool has_clock;
	struct lengths packet;

	struct tally_sheet sheet; /* of the packets before */
};

/* For the events of one trace. */
void meter_init(struct meter *meter, struct catalog *catalog, uint32_t first_class,
		size_t class_count, int64_t origin);
void meter_deinit(struct meter *meter);

/* Before adding @event, if it is the first of its packet to be added. */
void meter_start_packet(struct meter *meter, const struct event *event);

/* For meter_add(). */
uint32_t meter_add_dial(struct meter *meter, uint32_t class);

/* Returns the dial's volume. */
static ALWAYS_INLINE uint64_t meter_add(struct meter *meter, const struct event *event)
{
	uint32_t index = meter->dial_of[event->class - meter->first_class];
	if (unlikely(!index))
		index = meter_add_dial(meter, event->class);
	struct dial *dial = &meter->dials.items[index];
	dial->count++;
	dial->stamp_digits += stamp_digits_of(&meter->digits, event->time);
	gauge_run_event(dial->gauge, event, &dial->lengths, &meter->scratch);
	return dial->volume;
}

/*
 * Adds some of the first events of @batch, which is in the current packet, and returns their end.
 * Their weights and their dials' volumes go to @volume, which stays below @limit.
 */
const struct spot *meter_add_batch(struct meter *meter, struct batch batch, uint64_t *volume,
				   uint64_t limit);

/* Ends the packet, and returns the sums so far. Clear the sheet to start again from nothing. */
struct tally_sheet *meter_read(struct meter *meter);

#endif
