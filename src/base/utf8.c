#include "base/utf8.h"

#include <assert.h>

#include "base/ascii.h"

static bool is_surrogate(uint32_t code_point)
{
	return code_point >= 0xd800 && code_point <= 0xdfff;
}

size_t utf8_length(const uint8_t *text, size_t size)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	if (text[0] < 0x80)
		return 1;
	size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
	if (text[0] < 0xc0 || text[0] > 0xf4 || length > size)
		return 0;
	uint32_t code_point = text[0] & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code_point = code_point << 6 | (text[i] & 0x3f);
	}
	if (code_point < smallest[length] || code_point > 0x10ffff || is_surrogate(code_point))
		return 0;
	return length;
}

size_t utf8_text_length(const uint8_t *text, size_t size)
{
	size_t at = 0;
	while (at < size) {
		size_t length = utf8_length(text + at, size - at);
		if (!length ||
		    (ascii_is_control(text[at]) && !ascii_is_space(text[at]) && text[at] != '\033'))
			break;
		at += length;
	}
	return at;
}

void utf8_put(struct buffer *out, uint32_t code_point)
{
	if (code_point > 0x10ffff || is_surrogate(code_point))
		code_point = 0xfffd;
	if (code_point < 0x80) {
		buffer_putc(out, (char)code_point);
		return;
	}
	int trailing = code_point >= 0x10000 ? 3 : code_point >= 0x800 ? 2 : 1;
	buffer_putc(out, (char)(0xff80 >> trailing | code_point >> 6 * trailing));
	while (trailing--)
		buffer_putc(out, (char)(0x80 | (code_point >> 6 * trailing & 0x3f)));
}

void utf8_put_repaired(struct buffer *out, const uint8_t *text, size_t size)
{
	for (size_t at = 0; at < size;) {
		size_t length = utf8_length(text + at, size - at);
		if (length)
			buffer_append(out, text + at, length);
		else
			buffer_puts(out, UTF8_REPLACEMENT);
		at += length ? length : 1;
	}
}

static uint32_t read_unit(const uint8_t *text, unsigned int unit, bool big_endian)
{
	uint32_t value = 0;
	for (unsigned int i = 0; i < unit; i++)
		value = value << 8 | text[big_endian ? i : unit - 1 - i];
	return value;
}

void utf8_put_wide(struct buffer *out, const uint8_t *text, size_t size, unsigned int unit,
		   bool big_endian)
{
	assert(unit == 2 || unit == 4);
	for (size_t at = 0; at + unit <= size; at += unit) {
		uint32_t code_point = read_unit(text + at, unit, big_endian);
		if (!code_point)
			return;
		if (unit == 2 && code_point >> 10 == 0xd800 >> 10 && at + 4 <= size) {
			uint32_t low = read_unit(text + at + 2, 2, big_endian);
			if (low >> 10 == 0xdc00 >> 10) {
				code_point = 0x10000 + ((code_point & 0x3ff) << 10 | (low & 0x3ff));
				at += 2;
			}
		}
		utf8_put(out, code_point);
	}
}
