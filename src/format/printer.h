/* Writes the lines of one stream's events in one layout. One thread's. */
#ifndef CTFFS_FORMAT_PRINTER_H
#define CTFFS_FORMAT_PRINTER_H

#include "format/catalog.h"
#include "format/event.h"
#include "format/stamp.h"

/* All between a line's stamp and its first value: the same for a class throughout a packet. */
struct lead {
	uint64_t packet_serial; /* 0 if there is none */
	uint32_t class;
	size_t start, length; /* in printer.lead_text */
	size_t room; /* for the whole line */
	struct template body;
	/* For printer_measure(). */
	const struct gauge *gauge;
	uint64_t fixed_length;
};

/* By class, modulo this. A busy kernel has about 60 classes in a packet. */
enum { LEAD_COUNT = 256 };

struct printer {
	struct catalog *catalog;
	struct stamper stamper;
	struct stamp_digits digits;
	struct buffer stream;

	struct lead *leads;
	struct buffer lead_text;
	/* The packet's text, and what it was made from. */
	struct buffer packet;
	const struct step *packet_steps;
	uint64_t packet_serial;
	struct buffer scratch;
};

void printer_init(struct printer *printer, struct catalog *catalog, enum layout layout,
		  int64_t origin);
void printer_deinit(struct printer *printer);

/* The events that follow are of this stream. All must come from one walker. */
void printer_set_stream(struct printer *printer, const char *name);

/* For the functions below: the lead of @class in the packet of @event. */
void printer_make_lead(struct printer *printer, const struct event *event, uint32_t class,
		       struct lead *lead);

static ALWAYS_INLINE struct lead *printer_lead(struct printer *printer, const struct event *event,
					       uint32_t class)
{
	struct lead *lead = &printer->leads[class % LEAD_COUNT];
	if (unlikely(lead->packet_serial != event->packet_serial || lead->class != class))
		printer_make_lead(printer, event, class, lead);
	return lead;
}

static ALWAYS_INLINE void printer_put_line(struct printer *printer, const struct lead *lead,
					   int64_t time, struct supply supply, struct buffer *out)
{
	char *at = stamper_put(&printer->stamper, buffer_reserve(out, lead->room), time);
	const char *text = printer->lead_text.data + lead->start;
	/* Most leads fit two strides; a fixed count spares a branch that is hard to guess. */
	copy_stride(at, text);
	copy_stride(at + COPY_STRIDE, text + COPY_STRIDE);
	if (unlikely(lead->length > 2 * COPY_STRIDE))
		put_padded(at, text, lead->length);
	template_render_rest(at + lead->length, &lead->body, supply, out);
}

static ALWAYS_INLINE void printer_put(struct printer *printer, const struct event *event,
				      struct buffer *out)
{
	const struct lead *lead = printer_lead(printer, event, event->class);
	if (likely(event->bytes))
		printer_put_line(printer, lead, event->time, supply_of_bytes(event->bytes), out);
	else
		printer_put_line(printer, lead, event->time, supply_of_slots(event->slots), out);
}

/* Likewise for a @spot of @batch, which is in the packet of @event. */
static ALWAYS_INLINE void printer_put_spot(struct printer *printer, const struct event *event,
					   const struct batch *batch, const struct spot *spot,
					   struct buffer *out)
{
	const struct lead *lead = printer_lead(printer, event, spot->class);
	if (likely(spot->bytes))
		printer_put_line(printer, lead, spot->time, supply_of_bytes(spot->bytes), out);
	else
		printer_put_line(printer, lead, spot->time,
				 supply_of_slots(batch->slots + spot->slot), out);
}

/* For printer_measure(). */
void printer_add_gauge(struct printer *printer, const struct event *event, struct lead *lead);

/* What printer_put() would append. */
static ALWAYS_INLINE uint64_t printer_measure(struct printer *printer, const struct event *event)
{
	struct lead *lead = printer_lead(printer, event, event->class);
	if (unlikely(!lead->gauge))
		printer_add_gauge(printer, event, lead);
	enum layout layout = printer->stamper.layout;
	struct lengths lengths = { 0 };
	gauge_run_event(lead->gauge, event, &lengths, &printer->scratch);
	uint64_t digits =
		stamp_digits_shown(layout, stamp_digits_of(&printer->digits, event->time));
	return lead->fixed_length + digits + lengths.shared + lengths.own[layout];
}

/*
 * The bytes of each line that a tally leaves out, because they depend on what else is mounted: the
 * stream's name, and in a table layout the separators of @table's columns.
 */
size_t mount_bytes(struct catalog *catalog, struct table *table, enum layout layout,
		   const char *stream);

#endif
