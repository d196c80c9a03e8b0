/*
 * Numbers as text. Each put_ function returns the end of what it wrote, and may scribble on up to
 * 15 bytes after that.
 */
#ifndef CTFFS_FORMAT_NUMBER_H
#define CTFFS_FORMAT_NUMBER_H

#include <endian.h>

#include "base/util.h"

/* 64 binary digits; everything else is shorter. */
#define NUMBER_MAX_LENGTH 64

#define MILLION 1000000u

extern const uint64_t powers_of_ten[20];

static inline unsigned int bit_width(uint64_t value)
{
	return 64 - (unsigned int)__builtin_clzll(value | 1);
}

/* By leading zeros: the fewest digits that such a number has, and where it gets one more. */
extern const struct decimal_widths {
	uint64_t last_short[64], digits[64];
} decimal_widths;

static inline uint64_t decimal_length(uint64_t value)
{
	size_t zeros = (unsigned int)__builtin_clzll(value | 1);
	return decimal_widths.digits[zeros] + (value > decimal_widths.last_short[zeros]);
}

static inline unsigned int hex_length(uint64_t value)
{
	return (bit_width(value) + 3) / 4;
}

/* Each number below 1000: with zeros before it, and without. */
extern const struct triples {
	struct triple {
		char digits[3];
		uint8_t length;
	} padded[1000], bare[1000];
} triples;

static ALWAYS_INLINE char *put_three_digits(char *at, uint32_t value)
{
	return (char *)memcpy(at, &triples.padded[value], sizeof(struct triple)) + 3;
}

static ALWAYS_INLINE char *put_up_to_three_digits(char *at, uint32_t value)
{
	const struct triple *triple = &triples.bare[value];
	return (char *)memcpy(at, triple, sizeof(*triple)) + triple->length;
}

static ALWAYS_INLINE char *put_six_digits(char *at, uint32_t value)
{
	return put_three_digits(put_three_digits(at, value / 1000), value % 1000);
}

static ALWAYS_INLINE char *put_up_to_six_digits(char *at, uint32_t value)
{
	if (value < 1000)
		return put_up_to_three_digits(at, value);
	return put_three_digits(put_up_to_three_digits(at, value / 1000), value % 1000);
}

static ALWAYS_INLINE char *put_eight_digits(char *at, uint64_t value)
{
	memcpy(at, triples.padded[(uint32_t)value / MILLION].digits + 1, 2);
	return put_six_digits(at + 2, (uint32_t)value % MILLION);
}

/* For put_unsigned(). */
char *put_millions(char *at, uint64_t value);

static ALWAYS_INLINE char *put_unsigned(char *at, uint64_t value)
{
	if (likely(value < 1000))
		return put_up_to_three_digits(at, (uint32_t)value);
	return value < MILLION ? put_up_to_six_digits(at, (uint32_t)value)
			       : put_millions(at, value);
}

/* @sign is the top bit for a signed value, else 0. */
static ALWAYS_INLINE char *put_decimal(char *at, uint64_t value, uint64_t sign)
{
	if (unlikely(value & sign)) {
		*at++ = '-';
		value = -value;
	}
	return put_unsigned(at, value);
}

static inline uint64_t signed_length(uint64_t value, uint64_t sign)
{
	return unlikely(value & sign) ? 1 + decimal_length(-value) : decimal_length(value);
}

/* In upper case. */
static inline char *put_hex(char *at, uint64_t value)
{
	typedef uint8_t eight_bytes __attribute__((vector_size(8)));
	typedef uint16_t pairs __attribute__((vector_size(16)));
	typedef int8_t bytes __attribute__((vector_size(16)));
	unsigned int length = hex_length(value);
	pairs wide =
		__builtin_convertvector((eight_bytes)htobe64(value << (64 - 4 * length)), pairs);
	bytes digits = (bytes)(BYTE_ORDER == LITTLE_ENDIAN ? wide >> 4 | wide << 8
							   : wide >> 4 << 8 | wide) &
		       15;
	digits += '0' + ((digits > 9) & ('A' - '9' - 1));
	memcpy(at, &digits, sizeof(digits));
	return at + length;
}

/* Two digits, in lower case. */
static inline char *put_hex_byte(char *at, uint8_t byte)
{
	static const char digits[] = "0123456789abcdef";
	at[0] = digits[byte >> 4];
	at[1] = digits[byte & 15];
	return at + 2;
}

/* The lowest @count digits of @digit_bits bits each: binary or octal. */
static inline char *put_radix(char *at, uint64_t value, unsigned int digit_bits, unsigned int count)
{
	for (unsigned int i = count; i--; value >>= digit_bits)
		at[i] = (char)('0' + (value & low_mask(digit_bits)));
	return at + count;
}

/* Floats are given by their encoding, @width bits wide: 16, 32 or 64. */
double float_value(uint64_t bits, unsigned int width);

/* The fewest digits that read back as the same number at that width; or nan, inf, -inf. */
char *put_float_shortest(char *at, uint64_t bits, unsigned int width);

/* As printf's %g. */
char *put_float_general(char *at, uint64_t bits, unsigned int width);

#endif
