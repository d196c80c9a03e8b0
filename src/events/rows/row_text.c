#include "rows/row_text.h"

#include <errno.h>

#include "base/limits.h"
#include "format/layout.h"
#include "format/literal.h"
#include "format/number.h"
#include "format/plain.h"
#include "rows/text_scan.h"

/* Text and names up to this long fit the room that is reserved for each cell. */
#define CELL_ROOM 128

struct printed_column {
	struct literal before;
	const struct literal *names; /* spelled in the printer's style */
};

struct row_printer {
	struct arena arena;
	enum style style;
	struct literal header, ending, absent;
	size_t fixed_length; /* of a line's literals */
	size_t room; /* for a line of ordinary values */
	size_t count;
	struct printed_column columns[];
};

static const struct literal *spell_names(struct row_printer *printer,
					 const struct row_column *column)
{
	AUTO_BUFFER text = { 0 };
	struct literal *names = ARENA_NEW(&printer->arena, struct literal, column->name_count);
	size_t longest = 0;
	for (size_t i = 0; i < column->name_count; i++) {
		escape_string(&text, printer->style, column->names[i]);
		longest = MAX(longest, text.length);
		names[i] = literal_take(&printer->arena, &text);
	}
	printer->room += longest;
	return names;
}

struct row_printer *row_printer_create(const struct row_column *columns, size_t count,
				       enum style style)
{
	struct row_printer *printer =
		xcalloc(1, sizeof(*printer) + count * sizeof(printer->columns[0]));
	printer->style = style;
	printer->count = count;
	bool json = style == STYLE_JSON;
	const char *separator = style == STYLE_TSV ? "\t" : ",";
	AUTO_BUFFER header = { 0 };
	AUTO_BUFFER text = { 0 };
	for (size_t i = 0; i < count; i++) {
		buffer_puts(&text, i ? separator : json ? "{" : "");
		buffer_puts(&header, i && !json ? separator : "");
		escape_string(json ? &text : &header, style, columns[i].name);
		buffer_puts(&text, json ? ":" : "");
		printer->fixed_length += text.length;
		printer->columns[i].before = literal_take(&printer->arena, &text);
		printer->columns[i].names = spell_names(printer, &columns[i]);
	}
	buffer_puts(&header, json ? "" : "\n");
	printer->header = literal_take(&printer->arena, &header);
	buffer_puts(&text, json ? "}\n" : "\n");
	printer->ending = literal_take(&printer->arena, &text);
	datum_render(&text, style, &DATUM_NONE);
	printer->absent = literal_take(&printer->arena, &text);
	printer->fixed_length += printer->ending.length;
	printer->room += printer->fixed_length + count * (CELL_ROOM + strlen("\"\""));
	return printer;
}

void row_printer_destroy(struct row_printer *printer)
{
	if (printer)
		arena_deinit(&printer->arena);
	free(printer);
}

void row_printer_put_header(const struct row_printer *printer, struct buffer *out)
{
	buffer_append(out, printer->header.text, printer->header.length);
}

/* Whether @text is spelled as it is, but for JSON's quotes. Copies it to @to, unless NULL. */
static ALWAYS_INLINE bool text_is_plain(enum style style, const struct datum *text, char *to)
{
	return text->size && (style == STYLE_JSON || !starts_formula(text->bytes[0])) &&
	       text_has_none(text->bytes, text->size, to, mark_special);
}

/* The values that are common and simple; NULL for the rest. */
static ALWAYS_INLINE char *put_common(char *at, const struct row_printer *printer,
				      const struct printed_column *column,
				      const struct datum *datum)
{
	if (datum->type == DATUM_SIGNED || datum->type == DATUM_UNSIGNED)
		return put_decimal(at, datum->number,
				   (uint64_t)(datum->type == DATUM_SIGNED) << 63);
	if (datum->type == DATUM_TEXT) {
		bool quoted = printer->style == STYLE_JSON;
		*at = '"';
		if (datum->size > CELL_ROOM || !text_is_plain(printer->style, datum, at + quoted))
			return NULL;
		at += quoted + datum->size;
		*at = '"';
		return at + quoted;
	}
	if (datum->type == DATUM_NAME)
		return put_literal(at, column->names[datum->number]);
	if (datum->type == DATUM_BOOL)
		return datum->number ? put_text(at, "true") : put_text(at, "false");
	return datum->type == DATUM_ABSENT ? put_literal(at, printer->absent) : NULL;
}

void row_printer_put(const struct row_printer *printer, const struct datum *row, struct buffer *out)
{
	char *at = buffer_reserve(out, printer->room);
	const struct printed_column *column = printer->columns, *last = column + printer->count;
	for (; column < last; column++, row++) {
		at = put_literal(at, column->before);
		char *end = put_common(at, printer, column, row);
		if (unlikely(!end)) {
			buffer_end_at(out, at);
			datum_render(out, printer->style, row);
			end = buffer_reserve(out, printer->room);
		}
		at = end;
	}
	buffer_end_at(out, put_literal(at, printer->ending));
}

static size_t count_quotes(const uint8_t *text, size_t size)
{
	size_t count = 0;
	for (; size >= sizeof(byte_vector);
	     text += sizeof(byte_vector), size -= sizeof(byte_vector)) {
		word_vector ones = (word_vector)((load_short(text, sizeof(ones), NULL) == '"') & 1);
		count += (ones[0] + ones[1]) * 0x0101010101010101 >> 56;
	}
	while (size--)
		count += *text++ == '"';
	return count;
}

static ALWAYS_INLINE uint64_t measure_cell(const struct row_printer *printer,
					   const struct printed_column *column,
					   const struct datum *datum, struct buffer *scratch)
{
	if (datum->type == DATUM_SIGNED || datum->type == DATUM_UNSIGNED)
		return signed_length(datum->number, (uint64_t)(datum->type == DATUM_SIGNED) << 63);
	if (datum->type == DATUM_TEXT && text_is_plain(printer->style, datum, NULL))
		return datum->size + (printer->style == STYLE_JSON ? strlen("\"\"") : 0);
	if (datum->type == DATUM_NAME)
		return column->names[datum->number].length;
	if (datum->type == DATUM_BOOL)
		return datum->number ? strlen("true") : strlen("false");
	if (datum->type == DATUM_ABSENT)
		return printer->absent.length;
	if (datum->type == DATUM_JSON && printer->style != STYLE_CSV)
		return datum->size;
	if (datum->type == DATUM_JSON)
		return strlen("\"\"") + datum->size + count_quotes(datum->bytes, datum->size);
	scratch->length = 0;
	datum_render(scratch, printer->style, datum);
	return scratch->length;
}

uint64_t row_printer_measure(const struct row_printer *printer, const struct datum *row,
			     struct buffer *scratch)
{
	uint64_t length = printer->fixed_length;
	for (size_t i = 0; i < printer->count; i++)
		length += measure_cell(printer, &printer->columns[i], &row[i], scratch);
	return length;
}

struct text_parts {
	struct parts parts;
	struct row_source *source;
	struct row_printer *printer;
	uint64_t key;
};

struct text_sink {
	struct row_sink sink;
	const struct row_printer *printer;
	struct buffer *text; /* the lines; or while measuring, scratch */
	uint64_t length;
};

static bool print_row(struct row_sink *sink, const struct datum *row)
{
	struct text_sink *own = CONTAINER_OF(sink, struct text_sink, sink);
	row_printer_put(own->printer, row, own->text);
	own->length = own->text->length;
	return own->length <= LIMIT_PART_BYTES;
}

static bool measure_row(struct row_sink *sink, const struct datum *row)
{
	struct text_sink *own = CONTAINER_OF(sink, struct text_sink, sink);
	own->length += row_printer_measure(own->printer, row, own->text);
	return own->length <= LIMIT_PART_BYTES;
}

static struct error *produce(const struct parts *parts, size_t part, struct text_sink *sink)
{
	const struct text_parts *own = CONTAINER_OF(parts, struct text_parts, parts);
	sink->printer = own->printer;
	TRY(own->source->ops->produce(own->source, part, &sink->sink));
	if (sink->length > LIMIT_PART_BYTES)
		return error_create(EFBIG, "a few MiB of the trace give more than %u MiB of rows",
				    LIMIT_PART_BYTES >> 20);
	return NULL;
}

static struct error *render_part(const struct parts *parts, size_t part, struct buffer *out)
{
	return produce(parts, part, &(struct text_sink){ .sink.take = print_row, .text = out });
}

static struct error *measure_part(const struct parts *parts, size_t part, uint64_t *ret)
{
	AUTO_BUFFER scratch = { 0 };
	struct text_sink sink = { .sink.take = measure_row, .text = &scratch };
	TRY(produce(parts, part, &sink));
	*ret = sink.length;
	return NULL;
}

static uint64_t part_key(const struct parts *parts, size_t part)
{
	const struct text_parts *own = CONTAINER_OF(parts, struct text_parts, parts);
	return hash_u64(own->key, own->source->ops->part_key(own->source, part));
}

static void destroy(struct parts *parts)
{
	struct text_parts *own = CONTAINER_OF(parts, struct text_parts, parts);
	row_printer_destroy(own->printer);
	row_source_destroy(own->source);
	free(own);
}

struct parts *row_text_parts(struct row_source *source, enum style style)
{
	static const struct parts_ops ops = {
		.render = render_part, .measure = measure_part, .key = part_key, .destroy = destroy
	};
	struct text_parts *own = xmalloc(sizeof(*own));
	*own = (struct text_parts){
		.parts = { .ops = &ops,
			   .trace_index = source->trace_index,
			   .count = source->part_count,
			   .memory = source->memory,
			   .measures_by_rendering = true },
		.source = source,
		.printer = row_printer_create(source->columns, source->column_count, style),
		.key = hash_u64(hash_u64(row_source_columns_key(source), style), FORMAT_VERSION),
	};
	row_printer_put_header(own->printer, &own->parts.header);
	return &own->parts;
}
