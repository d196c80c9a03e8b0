/* Reading and writing Unicode. */
#ifndef CTFFS_BASE_UTF8_H
#define CTFFS_BASE_UTF8_H

#include "base/buffer.h"

#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/* The length of the well-formed character that starts the @size > 0 bytes at @text, or 0. */
size_t utf8_length(const uint8_t *text, size_t size);

/* How many of the @size bytes at @text are characters that a console would be sent. */
size_t utf8_text_length(const uint8_t *text, size_t size);

/* Appends @code_point, or U+FFFD if it is a surrogate or out of range. */
void utf8_put(struct buffer *out, uint32_t code_point);

/* Appends @text with U+FFFD for each byte that is not part of a character. */
void utf8_put_repaired(struct buffer *out, const uint8_t *text, size_t size);

/* Appends UTF-16 or UTF-32 text (@unit is 2 or 4), up to its first NUL, as UTF-8. */
void utf8_put_wide(struct buffer *out, const uint8_t *text, size_t size, unsigned int unit,
		   bool big_endian);

#endif
