#include "format/printer.h"

#define MOST_LEAD_TEXT (256 * KIB)

void printer_init(struct printer *printer, struct catalog *catalog, enum layout layout,
		  int64_t origin)
{
	*printer = (struct printer){ .catalog = catalog,
				     .stamper = { layout, origin },
				     .digits = { origin } };
	printer->leads = xcalloc(LEAD_COUNT, sizeof(*printer->leads));
}

void printer_deinit(struct printer *printer)
{
	buffer_deinit(&printer->stream);
	free(printer->leads);
	buffer_deinit(&printer->lead_text);
	buffer_deinit(&printer->packet);
	buffer_deinit(&printer->scratch);
}

static void put_stream(struct buffer *out, enum layout layout, const char *name)
{
	if (layout == LAYOUT_TXT)
		return;
	if (layout == LAYOUT_JSONL)
		buffer_puts(out, ",\"stream\":");
	else
		buffer_putc(out, layout_separator(layout));
	escape_string(out, layout_style(layout), name);
}

void printer_set_stream(struct printer *printer, const char *name)
{
	printer->stream.length = 0;
	put_stream(&printer->stream, printer->stamper.layout, name);
}

/* Classes that take one another's place would add to the text without end. */
static void trim_leads(struct printer *printer)
{
	if (printer->lead_text.length < MOST_LEAD_TEXT)
		return;
	memset(printer->leads, 0, LEAD_COUNT * sizeof(*printer->leads));
	printer->lead_text.length = 0;
}

void printer_make_lead(struct printer *printer, const struct event *event, uint32_t class,
		       struct lead *lead)
{
	struct catalog *catalog = printer->catalog;
	const struct line *line =
		catalog_line(catalog, &catalog->entries[class], printer->stamper.layout);
	struct buffer *text = &printer->lead_text;
	if (event->packet_serial != printer->packet_serial)
		text->length = 0;
	trim_leads(printer);
	if (event->packet_serial != printer->packet_serial ||
	    line->packet.steps != printer->packet_steps) {
		printer->packet.length = 0;
		template_render(&line->packet, event->packet_slots, event->packet_slots,
				&printer->packet);
		printer->packet_steps = line->packet.steps;
		printer->packet_serial = event->packet_serial;
	}
	size_t start = text->length;
	buffer_append(text, printer->stream.data, printer->stream.length);
	buffer_append(text, line->head.text, line->head.length);
	buffer_append(text, printer->packet.data, printer->packet.length);
	buffer_append(text, line->body.steps->before.text, line->body.steps->before.length);
	size_t length = text->length - start;
	*lead = (struct lead){ event->packet_serial,
			       class,
			       start,
			       length,
			       STAMP_MAX_LENGTH + length + line->body.bound,
			       line->body };
}

static size_t separators(struct catalog *catalog, struct table *table, enum layout layout)
{
	return layout_is_table(layout) ? catalog_columns(catalog, table)->count : 0;
}

size_t mount_bytes(struct catalog *catalog, struct table *table, enum layout layout,
		   const char *stream)
{
	AUTO_BUFFER text = { 0 };
	put_stream(&text, layout, stream);
	return text.length + separators(catalog, table, layout);
}

void printer_add_gauge(struct printer *printer, const struct event *event, struct lead *lead)
{
	enum layout layout = printer->stamper.layout;
	struct entry *entry = &printer->catalog->entries[event->class];
	const struct gauges *gauges = catalog_gauges(printer->catalog, entry);
	struct lengths packet = { 0 };
	gauge_run(&gauges->packet, supply_of_slots(event->packet_slots), &packet,
		  &printer->scratch);
	lead->gauge = &gauges->event;
	lead->fixed_length =
		stamp_fixed_length(layout, event->time != TIME_NONE) + printer->stream.length +
		separators(printer->catalog, entry->table, layout) + packet.shared +
		packet.own[layout] + gauges->packet.fixed[layout] + gauges->event.fixed[layout];
}
