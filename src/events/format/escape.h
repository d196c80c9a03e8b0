/* Text from a trace, made safe for each format. */
#ifndef CTFFS_FORMAT_ESCAPE_H
#define CTFFS_FORMAT_ESCAPE_H

#include "base/buffer.h"

enum style {
	STYLE_TEXT, /* Babeltrace's */
	STYLE_JSON,
	STYLE_JSON_IN_CSV, /* with every quote doubled */
	STYLE_CSV,
	STYLE_TSV,
};

static inline bool style_is_cell(enum style style)
{
	return style >= STYLE_CSV;
}

/* The quotation mark that goes around a string; cells bring their own when they need them. */
const char *style_quote(enum style style);

/* Appends @size bytes of UTF-8, or those before a NUL, without style_quote(). */
void escape_bytes(struct buffer *out, enum style style, const uint8_t *text, size_t size);

/* Appends @text with style_quote() around it. */
void escape_string(struct buffer *out, enum style style, const char *text);

#endif
