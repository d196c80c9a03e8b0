/*
 * Finds the first byte of a string that some format must escape or quote, or that ends it. Nearly
 * all strings have none before their NUL, and are copied and counted as they are in every format.
 *
 * All of these read up to 32 bytes past @size.
 */
#ifndef CTFFS_FORMAT_PLAIN_H
#define CTFFS_FORMAT_PLAIN_H

#include "base/cpu.h"

static inline bool byte_is_plain(uint8_t c)
{
	return c >= ' ' && c < 0x7f && c != '"' && c != '\'' && c != ',' && c != '?' && c != '\\';
}

size_t plain_length_portable(const uint8_t *text, size_t size);

#ifdef HAVE_X86_64
#include <emmintrin.h>

/* Uses AVX2 where the processor has it. */
size_t plain_length_long(const uint8_t *text, size_t size);

/* Constants, defined elsewhere so that the compiler loads them rather than rebuilds them. */
extern const struct special_vectors {
	__m128i one, first_plain, punctuation[5];
} special_vectors;

/* A bit for each of 16 bytes that is not plain. */
static inline unsigned int special_bytes(const uint8_t *text)
{
	const __m128i *marks = special_vectors.punctuation;
	__m128i bytes = _mm_loadu_si128((const __m128i *)text);
	/* Adding one makes DEL negative, like the bytes above it. */
	__m128i control = _mm_cmpgt_epi8(special_vectors.first_plain,
					 _mm_add_epi8(bytes, special_vectors.one));
	return (unsigned int)_mm_movemask_epi8(
		control | _mm_cmpeq_epi8(bytes, marks[0]) | _mm_cmpeq_epi8(bytes, marks[1]) |
		_mm_cmpeq_epi8(bytes, marks[2]) | _mm_cmpeq_epi8(bytes, marks[3]) |
		_mm_cmpeq_epi8(bytes, marks[4]));
}

static inline size_t plain_length(const uint8_t *text, size_t size)
{
	size_t length = (size_t)__builtin_ctz(special_bytes(text) | 1u << MIN(size, 16));
	return likely(length < 16) ? length : 16 + plain_length_long(text + 16, size - 16);
}
#else
#define plain_length plain_length_portable
#endif

/* Whether all of a string in a field of @size bytes is plain; if so, @ret is its length. */
static inline bool string_is_plain(const uint8_t *text, size_t size, size_t *ret)
{
	*ret = plain_length(text, size);
	return *ret == size || !text[*ret];
}

/* A spreadsheet would run a cell that starts with @c. */
static inline bool starts_formula(uint8_t c)
{
	const uint64_t starters =
		1 << ('+' - '+') | 1 << ('-' - '+') | 1 << ('=' - '+') | 1 << ('@' - '+');
	return c >= '+' && c <= '@' && starters >> (c - '+') & 1;
}

#endif
