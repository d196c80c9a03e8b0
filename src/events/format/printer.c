#include "format/printer.h"

#define MOST_PREFIX_TEXT (256 * KIB)

void printer_init(struct printer *printer, struct line_formats *formats, enum layout layout,
		  int64_t origin)
{
	*printer = (struct printer){ .formats = formats,
				     .stamper = { layout, origin, formats->stamp_style },
				     .digits = { origin, formats->stamp_style } };
	printer->prefixes = xcalloc(PREFIX_COUNT, sizeof(*printer->prefixes));
}

void printer_deinit(struct printer *printer)
{
	buffer_deinit(&printer->stream);
	free(printer->prefixes);
	buffer_deinit(&printer->prefix_text);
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

/* Classes that share an element of @prefixes would add to the text without end. */
static void trim_prefixes(struct printer *printer)
{
	if (printer->prefix_text.length < MOST_PREFIX_TEXT)
		return;
	memset(printer->prefixes, 0, PREFIX_COUNT * sizeof(*printer->prefixes));
	printer->prefix_text.length = 0;
}

void printer_make_prefix(struct printer *printer, const struct event *event, uint32_t class,
			 struct line_prefix *prefix)
{
	const struct line *line =
		line_formats_line(printer->formats, class, printer->stamper.layout);
	struct buffer *text = &printer->prefix_text;
	if (event->packet_serial != printer->packet_serial)
		text->length = 0;
	trim_prefixes(printer);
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
	*prefix = (struct line_prefix){ event->packet_serial,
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

void printer_add_program(struct printer *printer, const struct event *event,
			 struct line_prefix *prefix)
{
	enum layout layout = printer->stamper.layout;
	struct catalog_class *catalog_class = &printer->formats->catalog->classes[event->class];
	const struct line_lengths *programs = line_formats_lengths(printer->formats, event->class);
	struct lengths packet = { 0 };
	length_program_run(&programs->packet, source_of_slots(event->packet_slots), &packet,
			   &printer->scratch);
	prefix->program = &programs->event;
	prefix->fixed_length = stamp_fixed_length(layout, event->time != TIME_NONE) +
			       printer->stream.length +
			       separators(printer->formats->catalog, catalog_class->table, layout) +
			       packet.shared + packet.own[layout] + programs->packet.fixed[layout] +
			       programs->event.fixed[layout];
}
