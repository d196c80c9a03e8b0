#include "base/buffer.h"

#include <sys/mman.h>

#include "base/ascii.h"

#define HUGE_PAGE (2 * MIB)

void buffer_deinit(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

void buffer_grow(struct buffer *buffer, size_t more)
{
	buffer->capacity = MAX(buffer->length + more + 1, buffer->capacity * 2);
	buffer->data = xreallocarray(buffer->data, buffer->capacity + BUFFER_SLACK, 1);
}

void buffer_trim(struct buffer *buffer)
{
	buffer->capacity = 0;
	buffer_grow(buffer, 0);
}

void buffer_renew(struct buffer *buffer, size_t size)
{
	buffer->length = 0;
	if (size < buffer->capacity)
		return;
	buffer_deinit(buffer);
	size_t rounded = align_up(size + 1 + BUFFER_SLACK, HUGE_PAGE);
	if (size < HUGE_PAGE / 2 || !(buffer->data = aligned_alloc(HUGE_PAGE, rounded))) {
		buffer_grow(buffer, size);
		return;
	}
	madvise(buffer->data, rounded, MADV_HUGEPAGE);
	buffer->capacity = rounded - BUFFER_SLACK;
}

void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
	if (size)
		memcpy(buffer_reserve(buffer, size), data, size);
	buffer->length += size;
}

void buffer_puts(struct buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	buffer_puts(buffer, text);
}

char *buffer_string(struct buffer *buffer)
{
	*buffer_reserve(buffer, 1) = '\0';
	return buffer->data;
}

char *buffer_take(struct buffer *buffer)
{
	char *text = buffer_string(buffer);
	*buffer = (struct buffer){ 0 };
	return text;
}

void buffer_put_printable(struct buffer *buffer, const char *text)
{
	for (size_t i = 0, length = strlen(text); i < length; i++) {
		if (is_in_control(text, length, i))
			buffer_printf(buffer, "\\x%02x", (unsigned char)text[i]);
		else
			buffer_putc(buffer, text[i]);
	}
}
