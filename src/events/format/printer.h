/* Writes the lines of one stream's events in one layout. Not thread-safe. */
#ifndef CTFFS_FORMAT_PRINTER_H
#define CTFFS_FORMAT_PRINTER_H

#include "event/event.h"
#include "format/line_formats.h"
#include "format/stamp.h"

/* All between a line's stamp and its first value: the same for a class throughout a packet. */
struct line_prefix {
	uint64_t packet_serial; /* 0 if there is none */
	uint32_t class;
	size_t start, length; /* in printer.prefix_text */
	size_t room; /* for the whole line */
	struct template body;
	/* For printer_measure(). */
	const struct length_program *program;
	uint64_t fixed_length;
};

/* By class, modulo this. A busy kernel has about 60 classes in a packet. */
enum { PREFIX_COUNT = 256 };

struct printer {
	struct line_formats *formats;
	struct stamper stamper;
	struct stamp_digits digits;
	struct buffer stream;

	struct line_prefix *prefixes;
	struct buffer prefix_text;
	/* The packet's text, and what it was made from. */
	struct buffer packet;
	const struct step *packet_steps;
	uint64_t packet_serial;
	struct buffer scratch;
};

void printer_init(struct printer *printer, struct line_formats *formats, enum layout layout,
		  int64_t origin);
void printer_deinit(struct printer *printer);

/* The events that follow are of this stream. No two of their packets may have one packet_serial. */
void printer_set_stream(struct printer *printer, const char *name);

/* For the functions below: makes the prefix of @class in the packet of @event. */
void printer_make_prefix(struct printer *printer, const struct event *event, uint32_t class,
			 struct line_prefix *prefix);

static ALWAYS_INLINE struct line_prefix *printer_prefix(struct printer *printer,
							const struct event *event, uint32_t class)
{
	struct line_prefix *prefix = &printer->prefixes[class % PREFIX_COUNT];
	if (unlikely(prefix->packet_serial != event->packet_serial || prefix->class != class))
		printer_make_prefix(printer, event, class, prefix);
	return prefix;
}

static ALWAYS_INLINE void printer_put_line(struct printer *printer,
					   const struct line_prefix *prefix, int64_t time,
					   struct value_source source, struct buffer *out)
{
	char *at = stamper_put(&printer->stamper, buffer_reserve(out, prefix->room), time);
	const char *text = printer->prefix_text.data + prefix->start;
	/* Most prefixes fit two strides; a fixed count spares a mispredicted branch. */
	copy_stride(at, text);
	copy_stride(at + COPY_STRIDE, text + COPY_STRIDE);
	if (unlikely(prefix->length > 2 * COPY_STRIDE))
		put_padded(at, text, prefix->length);
	template_render_rest(at + prefix->length, &prefix->body, source, out);
}

/* Appends the line of @ref, an event of @batch, which is in the packet of @event. */
static ALWAYS_INLINE void printer_put_batched(struct printer *printer, const struct event *event,
					      const struct batch *batch,
					      const struct event_ref *ref, struct buffer *out)
{
	const struct line_prefix *prefix = printer_prefix(printer, event, ref->class);
	if (likely(ref->bytes))
		printer_put_line(printer, prefix, ref->time, source_of_bytes(ref->bytes), out);
	else
		printer_put_line(printer, prefix, ref->time,
				 source_of_slots(batch->slots + ref->slot), out);
}

/* Appends the line of @event, as a batch of one. */
static ALWAYS_INLINE void printer_put(struct printer *printer, const struct event *event,
				      struct buffer *out)
{
	struct event_ref ref = { event->time, event->bytes, .slot = 0, .class = event->class };
	printer_put_batched(printer, event, &(struct batch){ &ref, &ref + 1, event->slots }, &ref,
			    out);
}

/* For printer_measure(). */
void printer_add_program(struct printer *printer, const struct event *event,
			 struct line_prefix *prefix);

/* What printer_put() would append. */
static ALWAYS_INLINE uint64_t printer_measure(struct printer *printer, const struct event *event)
{
	struct line_prefix *prefix = printer_prefix(printer, event, event->class);
	if (unlikely(!prefix->program))
		printer_add_program(printer, event, prefix);
	enum layout layout = printer->stamper.layout;
	struct lengths lengths = { 0 };
	length_program_run_event(prefix->program, event, &lengths, &printer->scratch);
	uint64_t digits = stamp_varying_length(&printer->digits, layout, event->time);
	return prefix->fixed_length + digits + lengths.shared + lengths.own[layout];
}

/*
 * The bytes of each line that class_totals leave out, because they depend on what else is mounted:
 * the stream's name, and in a table layout the separators of @table's columns.
 */
size_t mount_bytes(struct catalog *catalog, struct table *table, enum layout layout,
		   const char *stream);

#endif
