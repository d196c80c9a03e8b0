#include "format/escape.h"

#include "base/utf8.h"
#include "format/literal.h"
#include "format/number.h"
#include "format/plain.h"

const char *style_quote(enum style style)
{
	return style_is_cell(style) ? "" : style == STYLE_JSON_IN_CSV ? "\"\"" : "\"";
}

/* Writes @c as a backslash and a letter, if it is among @bytes. */
static bool put_short_escape(char **at, uint8_t c, const char *bytes, const char *letters)
{
	const char *found = strchr(bytes, c);
	if (found) {
		*(*at)++ = '\\';
		*(*at)++ = letters[found - bytes];
	}
	return found;
}

static char *put_hex_escape(char *at, const char *prefix, uint8_t c)
{
	return put_hex_byte(put_text(at, prefix), c);
}

static char *put_ascii(char *at, enum style style, uint8_t c)
{
	bool control = c < ' ' || c == 0x7f;
	if (style == STYLE_TEXT) {
		if (put_short_escape(&at, c, "\\'\"?\a\b\033\f\n\r\t\v", "\\'\"?abefnrtv"))
			return at;
	} else if (style_is_cell(style)) {
		if (put_short_escape(&at, c, "\\\n\r\t", "\\nrt"))
			return at;
	} else if (put_short_escape(&at, c, "\\\"\b\f\n\r\t", "\\\"bfnrt")) {
		if (c == '"' && style == STYLE_JSON_IN_CSV)
			*at++ = '"';
		return at;
	} else if (control) {
		return put_hex_escape(at, "\\u00", c);
	}
	if (control)
		return put_hex_escape(at, "\\x", c);
	if (c == '"' && style == STYLE_CSV)
		*at++ = '"';
	*at++ = (char)c;
	return at;
}

void escape_bytes(struct buffer *out, enum style style, const uint8_t *text, size_t size)
{
	size = strnlen((const char *)text, size);
	char *at = buffer_reserve(out, size * strlen("\\u00XX") + strlen("\"\\\""));
	bool quoted =
		style == STYLE_CSV && (!size || memchr(text, ',', size) || memchr(text, '"', size));
	if (quoted)
		*at++ = '"';
	if (style_is_cell(style) && size && starts_formula(text[0]))
		*at++ = '\\';
	for (size_t i = 0, length; i < size; i += length ? length : 1) {
		length = 1;
		if (byte_is_plain(text[i]) || (text[i] >= 0x80 && style == STYLE_TEXT))
			*at++ = (char)text[i];
		else if (text[i] < 0x80)
			at = put_ascii(at, style, text[i]);
		else if ((length = utf8_length(text + i, size - i)))
			at = mempcpy(at, text + i, length);
		else if (style_is_cell(style))
			at = put_hex_escape(at, "\\x", text[i]);
		else
			at = put_text(at, UTF8_REPLACEMENT);
	}
	if (quoted)
		*at++ = '"';
	buffer_end_at(out, at);
}

void escape_string(struct buffer *out, enum style style, const char *text)
{
	buffer_puts(out, style_quote(style));
	escape_bytes(out, style, (const uint8_t *)text, strlen(text));
	buffer_puts(out, style_quote(style));
}
