/* Rows as CSV, TSV, or JSON lines of one flat object each. */
#ifndef CTFFS_ROWS_ROW_TEXT_H
#define CTFFS_ROWS_ROW_TEXT_H

#include "rows/part_file.h"
#include "rows/rows.h"

/* Immutable, so threads may share one. */
struct row_printer;

/* @style is STYLE_CSV, STYLE_TSV or STYLE_JSON. It keeps nothing of @columns. */
struct row_printer *row_printer_create(const struct row_column *columns, size_t count,
				       enum style style);
void row_printer_destroy(struct row_printer *printer);

/* Appends the header line, if the style has one. */
void row_printer_put_header(const struct row_printer *printer, struct buffer *out);

/* Appends the line of @row. */
void row_printer_put(const struct row_printer *printer, const struct datum *row,
		     struct buffer *out);

/* How long that line is. Only rare values are rendered to find out, in @scratch. */
uint64_t row_printer_measure(const struct row_printer *printer, const struct datum *row,
			     struct buffer *scratch);

/* The file of all rows of @source, which it takes over. Produces none yet. */
struct parts *row_text_parts(struct row_source *source, enum style style);

#endif
