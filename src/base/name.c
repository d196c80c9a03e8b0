#include "base/name.h"

#include <inttypes.h>

#include "base/ascii.h"

/* NAME_MAX is 255; this leaves room for a hash, a number after a repeated name, and ".parquet". */
#define LONGEST_NAME 230
#define HASH_LENGTH 17

void name_escape(struct buffer *out, const char *text, size_t length)
{
	size_t start = out->length, cut = start;
	for (size_t i = 0; i < length; i++) {
		unsigned char c = (unsigned char)text[i];
		bool continues_character = (c & 0xc0) == 0x80;
		if (out->length - start <= LONGEST_NAME - HASH_LENGTH && !continues_character)
			cut = out->length;
		if (is_in_control(text, length, i) || strchr(i ? "/%=" : "/%=.-", c))
			buffer_printf(out, "%%%02X", c);
		else
			buffer_putc(out, (char)c);
	}
	if (!length)
		buffer_puts(out, "%00");
	if (out->length - start > LONGEST_NAME) {
		out->length = cut;
		buffer_printf(out, "~%016" PRIx64, hash_bytes(0, text, length));
	}
}

int name_escaped_byte(const char *text)
{
	if (text[0] != '%' || !ascii_is_xdigit(text[1]) || !ascii_is_xdigit(text[2]))
		return -1;
	return (int)(ascii_digit_value(text[1]) << 4 | ascii_digit_value(text[2]));
}

void name_unescape(struct buffer *out, const char *name, size_t length)
{
	for (const char *end = name + length; name < end;) {
		int byte = end - name >= (ptrdiff_t)strlen("%XX") ? name_escaped_byte(name) : -1;
		buffer_putc(out, byte < 0 ? *name : (char)byte);
		name += byte < 0 ? 1 : strlen("%XX");
	}
}
