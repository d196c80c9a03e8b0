/* Floats as text, exactly, and without the C library where 128 bits are enough. */
#include "format/number.h"

#include <math.h>

#include "base/ascii.h"

__extension__ typedef unsigned __int128 wide_unsigned;

/* mantissa * 2^exponent. */
struct binary {
	uint64_t mantissa;
	int exponent;
	bool negative, infinite, nan;
	/* A power of two: the next number down is half as far as the next one up. */
	bool narrow_below;
};

/* digits * 10^exponent. */
struct decimal {
	uint64_t digits;
	int exponent;
};

static struct binary unpack(uint64_t bits, unsigned int width)
{
	unsigned int fraction_bits = width == 16 ? 10 : width == 32 ? 23 : 52;
	int top = (int)low_mask(width - fraction_bits - 1);
	int biased = (int)(bits >> fraction_bits) & top;
	uint64_t fraction = bits & low_mask(fraction_bits);
	return (struct binary){
		.mantissa = fraction | (uint64_t)(biased != 0) << fraction_bits,
		.exponent = MAX(biased, 1) - top / 2 - (int)fraction_bits,
		.negative = bits >> (width - 1) & 1,
		.infinite = biased == top && !fraction,
		.nan = biased == top && fraction,
		.narrow_below = biased > 1 && !fraction,
	};
}

static double magnitude(const struct binary *number)
{
	if (number->nan | number->infinite)
		return number->nan ? NAN : INFINITY;
	return ldexp((double)number->mantissa, number->exponent);
}

double float_value(uint64_t bits, unsigned int width)
{
	struct binary number = unpack(bits, width);
	return number.negative ? -magnitude(&number) : magnitude(&number);
}

/*
 * The power of ten that gives @number 18 or 19 digits before the point. 128 bits hold a mantissa
 * times 5^31, which covers 1e-14 to 1e18; the C library does the rest, ten times slower.
 */
static bool find_scale(const struct binary *number, int *ret)
{
	int log2 = number->exponent + (int)bit_width(number->mantissa) - 1;
	*ret = 17 - (int)floor(log2 * 0.30102999566398120);
	return *ret >= 0 && *ret <= 31;
}

/* floor(@mantissa * 2^@exponent * 10^@scale), and whether that dropped anything. */
static uint64_t scaled(uint64_t mantissa, int exponent, int scale, bool *inexact)
{
	int first = MIN(scale, 19);
	wide_unsigned product = (wide_unsigned)mantissa * (powers_of_ten[first] >> first) *
				(powers_of_ten[scale - first] >> (scale - first));
	int shift = -exponent - scale;
	*inexact = shift > 0 && product >> shift << shift != product;
	return (uint64_t)(shift > 0 ? product >> shift : product << -shift);
}

static uint64_t round_to_even(uint64_t value, bool inexact, uint64_t unit)
{
	uint64_t quotient = value / unit, twice_rest = value % unit * 2;
	return quotient + (twice_rest > unit || (twice_rest == unit && (inexact || quotient % 2)));
}

/* Drops digits for as long as some number remains that is nearer to this float than to others. */
static struct decimal shortest_exactly(const struct binary *number, int scale)
{
	bool owns_ends = number->mantissa % 2 == 0, inexact;
	uint64_t quarters = number->mantissa * 4;
	int exponent = number->exponent - 2;
	uint64_t low = scaled(quarters - (number->narrow_below ? 1 : 2), exponent, scale, &inexact);
	low += inexact || !owns_ends;
	uint64_t high = scaled(quarters + 2, exponent, scale, &inexact);
	high -= !inexact && !owns_ends;
	int dropped = 0;
	for (; (low + 9999) / 10000 <= high / 10000; dropped += 4) {
		low = (low + 9999) / 10000;
		high /= 10000;
	}
	for (; (low + 9) / 10 <= high / 10; dropped++) {
		low = (low + 9) / 10;
		high /= 10;
	}
	uint64_t middle = scaled(quarters, exponent, scale, &inexact);
	uint64_t nearest = round_to_even(middle, inexact, powers_of_ten[dropped]);
	return (struct decimal){ MIN(MAX(nearest, low), high), dropped - scale };
}

static struct decimal round_with_libc(double value, int digits)
{
	char text[32];
	ascii_snprintf(text, sizeof(text), "%.*e", digits - 1, value);
	struct decimal decimal = { 0 };
	char *at = text;
	for (; *at != 'e'; at++) {
		if (*at != '.')
			decimal.digits = decimal.digits * 10 + (uint64_t)(*at - '0');
	}
	decimal.exponent = (int)strtol(at + 1, NULL, 10) - (digits - 1);
	return decimal;
}

static bool reads_back(struct decimal decimal, double value, unsigned int width)
{
	char text[48];
	ascii_snprintf(text, sizeof(text), "%llue%d", (unsigned long long)decimal.digits,
		       decimal.exponent);
	return (width == 32 ? ascii_strtof(text, NULL) : ascii_strtod(text, NULL)) == value;
}

static struct decimal shortest_with_libc(const struct binary *number, unsigned int width)
{
	double value = magnitude(number);
	/* Any text of this many digits survives the round trip, so fewer show as trailing zeros. */
	for (int digits = MAX((int)(bit_width(number->mantissa) - 1) * 3 / 10, 1);; digits++) {
		struct decimal decimal = round_with_libc(value, digits);
		if (reads_back(decimal, value, width))
			return decimal;
		decimal.digits++;
		if (number->narrow_below && reads_back(decimal, value, width))
			return decimal;
	}
}

static char *put_part(char *at, const char *text, size_t length)
{
	return (char *)memcpy(at, text, length) + length;
}

/* With an exponent, unless the point comes after -3 to @most_plain digits. */
static char *put_digits(char *at, struct decimal decimal, int most_plain)
{
	for (; decimal.digits % 10 == 0; decimal.exponent++)
		decimal.digits /= 10;
	char digits[32];
	int count = (int)(put_unsigned(digits, decimal.digits) - digits);
	int point = count + decimal.exponent;
	bool scientific = point < -3 || point > most_plain;
	int before = scientific ? 1 : point;
	if (before <= 0) {
		at = put_part(put_part(at, "0.000", 2 - before), digits, count);
	} else if (before >= count) {
		at = put_part(put_part(at, digits, count), "0000000000000000", before - count);
	} else {
		at = put_part(put_part(at, digits, before), ".", 1);
		at = put_part(at, digits + before, count - before);
	}
	if (!scientific)
		return at;
	int exponent = abs(point - 1);
	return put_unsigned(put_part(at, point > 0 ? "e+0" : "e-0", 2 + (exponent < 10)), exponent);
}

char *put_float_shortest(char *at, uint64_t bits, unsigned int width)
{
	struct binary number = unpack(bits, width);
	if (number.nan)
		return put_part(at, "nan", 3);
	at = put_part(at, "-", number.negative);
	if (number.infinite)
		return put_part(at, "inf", 3);
	/* Readers take -0 for an integer and lose its sign. */
	if (!number.mantissa)
		return put_part(at, "0.0", number.negative ? 3 : 1);
	int scale;
	return put_digits(at,
			  find_scale(&number, &scale) ? shortest_exactly(&number, scale)
						      : shortest_with_libc(&number, width),
			  16);
}

char *put_float_general(char *at, uint64_t bits, unsigned int width)
{
	const int precision = 6;
	struct binary number = unpack(bits, width);
	at = put_part(at, "-", number.negative);
	if (number.nan | number.infinite)
		return put_part(at, number.nan ? "nan" : "inf", 3);
	if (!number.mantissa)
		return put_part(at, "0", 1);
	int scale;
	if (!find_scale(&number, &scale))
		return put_digits(at, round_with_libc(magnitude(&number), precision), precision);
	bool inexact;
	uint64_t digits = scaled(number.mantissa, number.exponent, scale, &inexact);
	int dropped = (int)decimal_length(digits) - precision;
	digits = round_to_even(digits, inexact, powers_of_ten[dropped]);
	return put_digits(at, (struct decimal){ digits, dropped - scale }, precision);
}
