/*
 * <ctype.h>, strcasecmp() and the conversions of floats as they behave in the C locale, whichever
 * locale the process is in. The character classes take a plain char, and hold no byte above 127.
 */
#ifndef CTFFS_BASE_ASCII_H
#define CTFFS_BASE_ASCII_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

static inline bool ascii_is_digit(int c)
{
	return c >= '0' && c <= '9';
}

static inline bool ascii_is_space(int c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool ascii_is_control(int c)
{
	return (c >= 0 && c < ' ') || c == 0x7f;
}

static inline bool ascii_is_upper(int c)
{
	return c >= 'A' && c <= 'Z';
}

static inline bool ascii_is_lower(int c)
{
	return c >= 'a' && c <= 'z';
}

static inline bool ascii_is_alpha(int c)
{
	return ascii_is_upper(c) || ascii_is_lower(c);
}

static inline char ascii_to_lower(int c)
{
	return (char)(ascii_is_upper(c) ? c - 'A' + 'a' : c);
}

static inline char ascii_to_upper(int c)
{
	return (char)(ascii_is_lower(c) ? c - 'a' + 'A' : c);
}

/* Whether byte @at of the UTF-8 @text is part of a control character: C0, DEL or C1. */
static inline bool is_in_control(const char *text, size_t length, size_t at)
{
	const unsigned char *bytes = (const unsigned char *)text;
	size_t first = at - (at && bytes[at - 1] == 0xc2 && bytes[at] != 0xc2);
	return ascii_is_control(bytes[at]) ||
	       (bytes[first] == 0xc2 && first + 1 < length && (bytes[first + 1] & 0xe0) == 0x80);
}

/* Of a digit in any base up to 16; 16 if @c is none. */
static inline unsigned int ascii_digit_value(int c)
{
	if (ascii_is_digit(c))
		return c - '0';
	c = (unsigned char)ascii_to_lower(c);
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : 16;
}

static inline bool ascii_is_xdigit(int c)
{
	return ascii_digit_value(c) < 16;
}

int ascii_strcasecmp(const char *a, const char *b);
double ascii_strtod(const char *text, char **end);
float ascii_strtof(const char *text, char **end);

/* fnmatch() without flags: `?` is one byte, and a range is of byte values. */
bool ascii_matches_glob(const char *text, const char *pattern);

/* xasprintf(), arena_printf() and buffer_printf() also print in the C locale. */
int ascii_snprintf(char *out, size_t size, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
int ascii_vasprintf(char **ret, const char *format, va_list args)
	__attribute__((format(printf, 2, 0)));

#endif
