/*
 * The templates and length programs of a catalog's classes, each compiled on first use.
 * Thread-safe.
 */
#ifndef CTFFS_FORMAT_LINE_FORMATS_H
#define CTFFS_FORMAT_LINE_FORMATS_H

#include "event/catalog.h"
#include "format/compose.h"
#include "format/length_program.h"
#include "format/stamp_style.h"

/* Measures a class's lines and its packet's part of them, without what depends on the mount. */
struct line_lengths {
	struct length_program packet, event;
	size_t text_head; /* the length of the head in txt, which @event includes */
};

struct class_formats {
	const struct program *body;
	_Atomic(const struct line *) lines[LAYOUT_COUNT];
	_Atomic(const struct line_lengths *) lengths;
};

struct line_formats {
	struct catalog *catalog;
	struct class_formats *classes; /* by catalog class */
	enum stamp_style stamp_style; /* UTC, unless set before the first use */

	pthread_mutex_t mutex; /* over the rest */
	struct template_pool pool;
	struct map packet_templates; /* by packet context, layout and columns */
	struct map lengths_by_head; /* by the original's, and the length of the head in txt */
	struct map cell_templates; /* by cell */
};

/* @catalog must outlive them. */
struct line_formats *line_formats_create(struct catalog *catalog);
void line_formats_destroy(struct line_formats *formats);

/* Renders @cell as TSV. */
const struct template *line_formats_cell(struct line_formats *formats, const struct cell *cell);

/* For the two functions below. */
const struct line *line_formats_compose(struct line_formats *formats, uint32_t class,
					enum layout layout);
const struct line_lengths *line_formats_compile_lengths(struct line_formats *formats,
							uint32_t class);

static inline const struct line *line_formats_line(struct line_formats *formats, uint32_t class,
						   enum layout layout)
{
	const struct line *line = formats->classes[class].lines[layout];
	return likely(line) ? line : line_formats_compose(formats, class, layout);
}

static inline const struct line_lengths *line_formats_lengths(struct line_formats *formats,
							      uint32_t class)
{
	const struct line_lengths *lengths = formats->classes[class].lengths;
	return likely(lengths) ? lengths : line_formats_compile_lengths(formats, class);
}

/* Appends the header line, if @layout has one. @table is needed for a table layout. */
void put_header_line(struct catalog *catalog, struct table *table, enum layout layout,
		     struct buffer *out);

#endif
