/*
 * Numbers and lengths of time as people type them, in windows and in tests. Case does not matter.
 * Each take_ function moves *text past what it recognises.
 */
#ifndef CTFFS_SELECT_TIME_TEXT_H
#define CTFFS_SELECT_TIME_TEXT_H

#include "base/util.h"

#define DIGITS "0123456789"
#define NS_PER_MINUTE (60 * NS_PER_S)

/* @prefix is in lower case. A word may have spaces around it. */
bool take_prefix(const char **text, const char *prefix);
bool take_word(const char **text, const char *word);
void take_spaces(const char **text);

/* Whether only spaces are left. */
bool is_at_end(const char *text);

struct decimal {
	wide_int whole, fraction, denominator;
};

bool take_digits(const char **text, int least, int most, wide_int *ret);
bool take_fraction(const char **text, struct decimal *number);
bool take_decimal(const char **text, struct decimal *ret);

/* 1,500 is one and a half in some countries, and fifteen hundred in others. */
bool has_ambiguous_comma(const char *number);

/* Rounded up, which keeps each whole nanosecond on the same side of a window's bound. */
wide_int decimal_times(const struct decimal *number, int64_t unit);

/*
 * Such as 1.5s or 1m30s, whose units must get smaller. Zero needs no unit. It is rounded up to
 * whole nanoseconds, and @added, unless it is NULL, tells by how much.
 */
bool take_length(const char **text, wide_int *ret, double *added);

#endif
