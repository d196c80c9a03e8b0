#include "rows/datum.h"

#include <assert.h>
#include <math.h>

#include "format/literal.h"
#include "format/number.h"

void datum_list_put(struct buffer *list, const struct datum *element)
{
	if (element->type == DATUM_TEXT) {
		buffer_append(list, &element->size, sizeof(element->size));
		buffer_append(list, element->bytes, element->size);
	} else {
		buffer_append(list, &element->number, sizeof(element->number));
	}
}

static void encode(struct buffer *out, const struct datum *datum)
{
	bool is_signed = datum->type == DATUM_SIGNED, negative = is_signed && datum->number >> 63;
	buffer_putc(out, (char)(is_signed && !negative ? DATUM_UNSIGNED : datum->type));
	if (datum->type == DATUM_FLOAT || datum->type == DATUM_LIST)
		varint_put(out, (uint64_t)datum->element_type << 8 | datum->bits);
	if (datum_has_bytes(datum))
		varint_put_bytes(out, datum->bytes, datum->size);
	else if (datum->type != DATUM_ABSENT)
		varint_put(out, negative ? -datum->number : datum->number);
}

void datums_encode(struct buffer *out, const struct datum *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		encode(out, &values[i]);
}

static struct datum decode(struct varint_reader *in)
{
	struct datum datum = { .type = (uint8_t)varint_get(in) };
	if (datum.type == DATUM_FLOAT || datum.type == DATUM_LIST) {
		uint64_t shape = varint_get(in);
		datum.element_type = (uint8_t)(shape >> 8);
		datum.bits = shape & 0xff;
	}
	if (datum_has_bytes(&datum)) {
		struct varint_reader bytes = varint_get_bytes(in);
		datum.bytes = bytes.at;
		datum.size = (uint32_t)(bytes.end - bytes.at);
	} else if (datum.type != DATUM_ABSENT) {
		datum.number = datum.type == DATUM_SIGNED ? -varint_get(in) : varint_get(in);
	}
	return datum;
}

void datums_decode(struct varint_reader *in, struct datum *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[i] = decode(in);
}

static void render_number(struct buffer *out, enum style style, const struct datum *datum)
{
	char *at = buffer_reserve(out, NUMBER_MAX_LENGTH);
	if (datum->type == DATUM_BOOL) {
		at = put_text(at, datum->number ? "true" : "false");
	} else if (datum->type == DATUM_FLOAT) {
		bool finite = isfinite(float_value(datum->number, datum->bits));
		const char *quote = finite ? "" : style_quote(style);
		at = put_float_shortest(put_text(at, quote), datum->number, datum->bits);
		at = put_text(at, quote);
	} else {
		at = put_decimal(at, datum->number, (uint64_t)(datum->type == DATUM_SIGNED) << 63);
	}
	buffer_end_at(out, at);
}

static void render_text(struct buffer *out, enum style style, const struct datum *datum)
{
	buffer_puts(out, style_quote(style));
	escape_bytes(out, style, datum->size ? datum->bytes : (const uint8_t *)"", datum->size);
	buffer_puts(out, style_quote(style));
}

static void render_binary(struct buffer *out, enum style style, const struct datum *datum)
{
	const char *quote = style == STYLE_CSV && !datum->size ? "\"" : style_quote(style);
	char *at = put_text(buffer_reserve(out, 2 * (size_t)datum->size + 4), quote);
	for (size_t i = 0; i < datum->size; i++)
		at = put_hex_byte(at, datum->bytes[i]);
	buffer_end_at(out, put_text(at, quote));
}

/* For each quote among the 8 bytes, all from that quote on is written again, one byte further. */
static ALWAYS_INLINE char *put_word_doubling_quotes(char *at, const uint8_t *text)
{
	typedef uint8_t eight_bytes __attribute__((vector_size(8)));
	uint64_t word;
	memcpy(&word, text, sizeof(word));
	memcpy(at, &word, sizeof(word));
	uint64_t quotes = le64toh((uint64_t)((eight_bytes)word == '"')) & 0x0101010101010101;
	for (; quotes; quotes &= quotes - 1) {
		unsigned int bit = (unsigned int)__builtin_ctzll(quotes);
		uint64_t rest = htole64(le64toh(word) >> bit);
		memcpy(++at + bit / 8, &rest, sizeof(rest));
	}
	return at + sizeof(word);
}

static void render_json(struct buffer *out, enum style style, const struct datum *datum)
{
	if (style != STYLE_CSV) {
		buffer_append(out, datum->bytes, datum->size);
		return;
	}
	char *at = buffer_reserve(out, 2 * (size_t)datum->size + 2);
	*at++ = '"';
	const uint8_t *next = datum->bytes, *end = next + datum->size;
	for (; end - next >= (ptrdiff_t)sizeof(uint64_t); next += sizeof(uint64_t))
		at = put_word_doubling_quotes(at, next);
	for (; next < end; next++) {
		at[0] = at[1] = (char)*next;
		at += 1 + (*next == '"');
	}
	*at++ = '"';
	buffer_end_at(out, at);
}

static void render_list(struct buffer *out, enum style style, const struct datum *list)
{
	buffer_puts(out, style == STYLE_CSV ? "\"[" : "[");
	for (size_t offset = 0; offset < list->size;) {
		if (offset)
			buffer_putc(out, ',');
		struct datum element = datum_list_next(list, &offset);
		datum_render(out, style == STYLE_CSV ? STYLE_JSON_IN_CSV : STYLE_JSON, &element);
	}
	buffer_puts(out, style == STYLE_CSV ? "]\"" : "]");
}

void datum_render(struct buffer *out, enum style style, const struct datum *datum)
{
	switch (datum->type) {
	case DATUM_ABSENT:
		buffer_puts(out, style_is_cell(style) ? "" : "null");
		break;
	case DATUM_TEXT:
		render_text(out, style, datum);
		break;
	case DATUM_BINARY:
		render_binary(out, style, datum);
		break;
	case DATUM_JSON:
		render_json(out, style, datum);
		break;
	case DATUM_LIST:
		render_list(out, style, datum);
		break;
	default:
		assert(datum->type != DATUM_NAME);
		render_number(out, style, datum);
	}
}
