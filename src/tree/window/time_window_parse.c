/*
 * A WINDOW as written. Case and spaces between its parts do not matter, and what people commonly
 * type is taken wherever it can mean only one thing.
 */
#include <errno.h>
#include <time.h>

#include "base/ascii.h"
#include "select/time_text.h"
#include "window/time_window.h"

/* Turns @point into UTC, if a zone follows: Z, UTC, +01:00, -0500, UTC+1, +0000 UTC... */
static bool take_zone(const char **text, struct time_point *point)
{
	bool named = take_word(text, "z") || take_word(text, "utc") || take_word(text, "gmt");
	int sign = take_word(text, "+") ? 1 : take_word(text, "-") ? -1 : 0;
	point->is_local &= !named && !sign;
	if (!sign)
		return true;
	wide_int hours, minutes;
	if (!take_digits(text, named ? 1 : 2, 2, &hours) ||
	    !take_digits(text, take_prefix(text, ":") ? 2 : 0, 2, &minutes))
		return false;
	if (!hours && !minutes)
		take_word(text, "utc");
	point->offset -= sign * (hours * 60 + minutes) * NS_PER_MINUTE;
	return hours <= 23 && minutes <= 59;
}

/* Adds it to @point. */
static bool take_time_of_day(const char **text, struct time_point *point)
{
	wide_int hours, minutes;
	struct decimal seconds = { .denominator = 1 };
	if (!take_digits(text, 1, 2, &hours) || !take_prefix(text, ":") ||
	    !take_digits(text, 2, 2, &minutes))
		return false;
	if (take_prefix(text, ":") &&
	    !(take_digits(text, 2, 2, &seconds.whole) && take_fraction(text, &seconds)))
		return false;
	bool afternoon = take_word(text, "pm");
	if (afternoon || take_word(text, "am")) {
		if (hours < 1 || hours > 12)
			return false;
		hours = hours % 12 + (afternoon ? 12 : 0);
	}
	point->offset += (hours * 60 + minutes) * NS_PER_MINUTE + decimal_times(&seconds, NS_PER_S);
	return hours <= 23 && minutes <= 59 && seconds.whole <= 59 && take_zone(text, point);
}

static bool take_date(const char **text, struct time_point *point)
{
	wide_int year, month, day;
	if (!take_digits(text, 4, 4, &year) || !take_prefix(text, "-") ||
	    !take_digits(text, 2, 2, &month) || !take_prefix(text, "-") ||
	    !take_digits(text, 2, 2, &day))
		return false;
	struct tm date = { .tm_year = (int)year - 1900,
			   .tm_mon = (int)month - 1,
			   .tm_mday = (int)day };
	point->offset = (wide_int)timegm(&date) * NS_PER_S;
	/* timegm() turns February 30 into a day in March. */
	if (date.tm_mon != month - 1 || date.tm_mday != day)
		return false;
	take_spaces(text);
	if (take_prefix(text, "t") || take_prefix(text, "_") || ascii_is_digit(**text))
		return take_time_of_day(text, point);
	/* In 2016-03-04-17, the last number is hardly a zone. */
	return **text == '-' || take_zone(text, point);
}

/* Seconds if it has a fraction, else nanoseconds. */
static bool take_clock_value(const char **text, bool needs_fraction, wide_int *ret)
{
	bool negative = take_prefix(text, "-");
	struct decimal number;
	if (!take_decimal(text, &number))
		return false;
	*ret = decimal_times(&number, number.denominator > 1 ? NS_PER_S : 1);
	*ret = negative ? -*ret : *ret;
	return number.denominator > 1 || !needs_fraction;
}

/* A stamp of clock=seconds, after its opening bracket. */
static bool is_stamp_in_seconds(const char *text)
{
	wide_int unused;
	return take_clock_value(&text, true, &unused) && take_word(&text, "]");
}

static bool take_time_point(const char **text, bool local, struct time_point *ret)
{
	*ret = (struct time_point){ ANCHOR_START };
	if (take_prefix(text, "start"))
		return !take_word(text, "+") || take_length(text, &ret->offset, NULL);
	if (take_prefix(text, "end")) {
		ret->anchor = ANCHOR_END;
		bool good = !take_word(text, "-") || take_length(text, &ret->offset, NULL);
		ret->offset = -ret->offset;
		return good;
	}
	if (take_word(text, "@") || is_stamp_in_seconds(*text)) {
		ret->anchor = ANCHOR_CLOCK;
		return take_clock_value(text, false, &ret->offset);
	}
	char after_digits = (*text)[strspn(*text, DIGITS)];
	if (after_digits != ':' && after_digits != '-')
		return take_length(text, &ret->offset, NULL);
	ret->is_local = local;
	ret->anchor = after_digits == ':' ? ANCHOR_MIDNIGHT : ANCHOR_CLOCK;
	return after_digits == ':' ? take_time_of_day(text, ret) : take_date(text, ret);
}

static bool read_time_point(const char *text, bool local, struct time_point *ret)
{
	*ret = (struct time_point){ ANCHOR_OPEN };
	take_spaces(&text);
	if (!*text)
		return true;
	bool bracketed = take_word(&text, "[");
	return take_time_point(&text, local, ret) && take_word(&text, "]") == bracketed &&
	       is_at_end(text);
}

/* Why @text is refused, if a number in it is to blame; else NULL. */
static struct error *explain_number(const char *text, bool is_time)
{
	const char *number = text + strcspn(text, DIGITS ".");
	if (has_ambiguous_comma(number))
		return error_create(EINVAL,
				    "the comma in `%s` could be a decimal point or part thousands: "
				    "write a point, or leave it out",
				    text);
	const char *rest = number;
	struct decimal value;
	if (number != text + strspn(text, " ") || !take_decimal(&rest, &value) || !is_at_end(rest))
		return NULL;
	int length = (int)(rest - number);
	/* So many seconds are 30 years. */
	if (is_time && value.whole >= NS_PER_S)
		return error_create(
			EINVAL,
			"`%s` is not a time: the unit is required, or @ for the clock's "
			"own value, as in `@%.*s%s`",
			text, length, number, value.denominator == 1 && length == 10 ? ".0" : "");
	return error_create(EINVAL, "`%s` is not a %s: the unit is required, as in `%.*ss`", text,
			    is_time ? "time" : "length", length, number);
}

static struct error *parse_time_point(const char *text, const char *end, bool local,
				      struct time_point *ret)
{
	AUTO_FREE char *own = xstrndup(text, (size_t)(end - text));
	if (read_time_point(own, local, ret))
		return NULL;
	TRY(explain_number(own, true));
	return error_create(EINVAL,
			    "`%s` is not a time such as 1.5s (the unit is required), end-5s, "
			    "@1457113582.795, 2016-03-04T17:46:22.79 or 17:46:22.79",
			    own);
}

struct error *time_length_parse(const char *text, wide_int *ret)
{
	const char *rest = text;
	take_spaces(&rest);
	if (take_length(&rest, ret, NULL) && !*rest)
		return NULL;
	TRY(explain_number(text, false));
	return error_create(EINVAL, "`%s` is not a length: a number and ns, us, ms, s, m or h",
			    text);
}

/* Offers a window for two times with something else between them, or for one time alone. */
static struct error *not_a_window(const char *text)
{
	static const char forms[] = "a window is FROM..TO, FROM..+LENGTH or T+-LENGTH";
	static const char *const separators[] = { "-", "\u2013", "to", "_", ":", ",", "+" };
	struct time_point unused;
	if (!is_at_end(text) && read_time_point(text, false, &unused))
		return error_create(EINVAL, "%s; did you mean `%s..` or `..%s`?", forms, text,
				    text);
	for (const char *end = text; *end && *++end;) {
		AUTO_FREE char *from = xstrndup(text, (size_t)(end - text));
		for (size_t i = 0; i < ARRAY_SIZE(separators); i++) {
			const char *to = end;
			if (take_word(&to, separators[i]) && *to &&
			    read_time_point(from, false, &unused) &&
			    read_time_point(to, false, &unused))
				return error_create(EINVAL, "%s; did you mean `%s..%s%s`?", forms,
						    from, *separators[i] == '+' ? "+" : "", to);
		}
	}
	return error_create(EINVAL, "%s", forms);
}

static struct error *parse_moment(const char *text, bool local, struct time_window *ret)
{
	for (const char *end = text; *end && *++end;) {
		const char *length = end;
		if (!take_prefix(&length, "+-") && !take_prefix(&length, "\u00b1"))
			continue;
		TRY(parse_time_point(text, end, local, &ret->from));
		if (ret->from.anchor != ANCHOR_OPEN)
			return time_length_parse(length, &ret->margin);
	}
	return not_a_window(text);
}

struct error *time_window_backwards(void)
{
	return error_create(EINVAL, "the window ends before it starts");
}

struct error *time_window_parse(const char *text, bool local, struct time_window *ret)
{
	*ret = (struct time_window){ .to.anchor = ANCHOR_FROM };
	const char *dots = strstr(text, "..");
	if (!dots)
		return parse_moment(text, local, ret);
	TRY(parse_time_point(text, dots, local, &ret->from));
	const char *to = dots + 2;
	/* Only who writes .2s can be taken to mean a fraction by .2s...5s. */
	if (*to == '.' && ascii_is_digit(to[1]) && !(*text == '.' && text < dots))
		return error_create(EINVAL, "three dots could mean `..%s` or `..0%s`", to + 1, to);
	if (take_word(&to, "+")) {
		if (ret->from.anchor == ANCHOR_OPEN)
			ret->from.anchor = ANCHOR_START;
		return time_length_parse(to, &ret->to.offset);
	}
	TRY(parse_time_point(to, to + strlen(to), local, &ret->to));
	/* Where clocks go back, a later local time may read less. */
	bool comparable = ret->from.anchor == ret->to.anchor && ret->to.anchor != ANCHOR_MIDNIGHT &&
			  !ret->from.is_local && !ret->to.is_local;
	return comparable && ret->to.offset < ret->from.offset ? time_window_backwards() : NULL;
}
