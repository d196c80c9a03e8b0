#include "select/time_text.h"

#include "base/ascii.h"
#include "format/number.h"

#define MOST_FRACTION_DIGITS 19

/* Each may have an "s" after it. A word that begins with another comes before that one. */
static const struct {
	const char *words[7];
	int64_t ns;
} units[] = {
	{ { "nanosecond", "nsec", "ns" }, 1 },
	/* The micro sign and the Greek letter. */
	{ { "microsecond", "usec", "us", "\u00b5sec", "\u00b5s", "\u03bcsec", "\u03bcs" }, 1000 },
	{ { "millisecond", "msec", "ms" }, 1000000 },
	{ { "second", "sec", "s" }, NS_PER_S },
	{ { "minute", "min", "m" }, NS_PER_MINUTE },
	{ { "hour", "hr", "h" }, 60 * NS_PER_MINUTE },
};

bool take_prefix(const char **text, const char *prefix)
{
	size_t length = 0;
	for (; prefix[length]; length++) {
		if (ascii_to_lower((*text)[length]) != prefix[length])
			return false;
	}
	*text += length;
	return true;
}

/* Word processors put a space that does not break before a unit. */
void take_spaces(const char **text)
{
	while (take_prefix(text, " ") || take_prefix(text, "\u00a0") || take_prefix(text, "\u202f"))
		;
}

bool take_word(const char **text, const char *word)
{
	const char *rest = *text;
	take_spaces(&rest);
	if (!take_prefix(&rest, word))
		return false;
	take_spaces(&rest);
	*text = rest;
	return true;
}

bool is_at_end(const char *text)
{
	take_spaces(&text);
	return !*text;
}

bool take_digits(const char **text, int least, int most, wide_int *ret)
{
	int count = 0;
	for (*ret = 0; count < most && ascii_is_digit(**text); count++)
		*ret = *ret * 10 + (*(*text)++ - '0');
	return count >= least;
}

bool take_fraction(const char **text, struct decimal *number)
{
	number->fraction = 0;
	number->denominator = 1;
	if (!take_prefix(text, ".") && !take_prefix(text, ","))
		return true;
	const char *start = *text;
	if (!take_digits(text, 1, MOST_FRACTION_DIGITS, &number->fraction))
		return false;
	number->denominator = powers_of_ten[*text - start];
	return true;
}

bool has_ambiguous_comma(const char *number)
{
	size_t whole = strspn(number, DIGITS);
	return whole >= 1 && whole <= 3 && *number != '0' && number[whole] == ',' &&
	       strspn(number + whole + 1, DIGITS) == 3;
}

bool take_decimal(const char **text, struct decimal *ret)
{
	return !has_ambiguous_comma(*text) &&
	       take_digits(text, **text == '.' ? 0 : 1, 22, &ret->whole) &&
	       take_fraction(text, ret);
}

wide_int decimal_times(const struct decimal *number, int64_t unit)
{
	return number->whole * unit +
	       (number->fraction * unit + number->denominator - 1) / number->denominator;
}

/* In nanoseconds; 0 if there is none. */
static int64_t take_unit(const char **text)
{
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(units[i].words) && units[i].words[j]; j++) {
			const char *word = units[i].words[j];
			if (!take_prefix(text, word))
				continue;
			if (word[strlen(word) - 1] != 's')
				take_prefix(text, "s");
			return units[i].ns;
		}
	}
	return 0;
}

bool take_length(const char **text, wide_int *ret, double *added)
{
	const wide_int one = powers_of_ten[MOST_FRACTION_DIGITS];
	wide_int whole = 0, fraction = 0; /* nanoseconds, and parts of @one */
	for (int64_t larger = INT64_MAX; larger == INT64_MAX || ascii_is_digit(**text);) {
		struct decimal number;
		if (!take_decimal(text, &number))
			return false;
		take_spaces(text);
		int64_t unit = take_unit(text);
		if (!unit && larger == INT64_MAX && !number.whole && !number.fraction)
			break;
		if (!unit || unit >= larger)
			return false;
		whole += number.whole * unit;
		fraction += number.fraction * (one / number.denominator) * unit;
		larger = unit;
		take_spaces(text);
	}
	*ret = whole + (fraction + one - 1) / one;
	if (added)
		*added = (double)((*ret - whole) * one - fraction) / (double)one;
	return true;
}
