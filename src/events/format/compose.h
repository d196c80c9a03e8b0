/* Makes templates from classes: which fields each layout shows, and what goes between them. */
#ifndef CTFFS_FORMAT_COMPOSE_H
#define CTFFS_FORMAT_COMPOSE_H

#include "base/map.h"
#include "event/columns.h"
#include "format/layout.h"
#include "format/template.h"

/* Owns what is composed. A zeroed one is empty. */
struct template_pool {
	struct arena arena;
	struct map labels; /* by mappings and style: aliases share theirs */
};

/* An event's line is its time and stream, then @head, its packet's text, and @body. */
struct line {
	struct literal head;
	struct template packet; /* over the packet context's values */
	struct template body;
};

/*
 * For a table layout, @cells are the class's own. They are placed among @columns, or without
 * @columns follow one another with no separators, which is how they are measured.
 */
struct line_source {
	const struct trace_class *trace;
	const struct event_class *event;
	const struct cells *cells;
	const struct columns *columns;
	const struct field_run *plain; /* the body's, if it is one plain run */
};

struct literal compose_head(struct template_pool *pool, const struct line_source *source,
			    enum layout layout);
size_t compose_text_head_length(const struct line_source *source);
struct template compose_packet(struct template_pool *pool, const struct line_source *source,
			       enum layout layout);
struct template compose_body(struct template_pool *pool, const struct line_source *source,
			     enum layout layout);

/* The payload alone, as a line of JSON has it. */
struct template compose_payload(struct template_pool *pool, const struct line_source *source);

/* NULL for a bit map. */
const struct labels *compose_labels(struct template_pool *pool, const struct field_class *class,
				    enum style style);

/* One cell as TSV has it. */
struct template compose_cell(struct template_pool *pool, const struct cell *cell);

/* The style of a layout's own cells, such as the event's name. */
enum style layout_style(enum layout layout);

#endif
