#include "format/stamp.h"

#include <time.h>

#define EIGHT_DIGITS 100000000

/* What goes before time_ns and rel_ns, and what stands for each if there is no clock. */
static const struct {
	const char *time, *relative, *none;
} spellings[LAYOUT_COUNT] = {
	[LAYOUT_JSONL] = { "{\"time_ns\":", ",\"rel_ns\":", "null" },
	[LAYOUT_MIXED_CSV] = { "", ",", "" },
	[LAYOUT_MIXED_TSV] = { "", "\t", "" },
	[LAYOUT_TABLE_CSV] = { "", ",", "" },
	[LAYOUT_TABLE_TSV] = { "", "\t", "" },
};

static int64_t floor_remainder(int64_t value, int64_t divisor)
{
	return (value % divisor + divisor) % divisor;
}

static char *put_fraction(char *at, uint64_t ns)
{
	*at++ = '.';
	*at++ = (char)('0' + ns / EIGHT_DIGITS);
	return put_eight_digits(at, ns % EIGHT_DIGITS);
}

/* In any zone, 64 bits of nanoseconds make years of four digits. */
static char *put_date(char *at, int64_t time, enum stamp_style style)
{
	time_t seconds = time / NS_PER_S - (time % NS_PER_S < 0);
	struct tm date;
	at += strftime(at, DATE_SIZE, "%Y-%m-%d %H:%M:%S",
		       (style == STAMP_LOCAL ? localtime_r : gmtime_r)(&seconds, &date));
	return put_fraction(at, (uint64_t)floor_remainder(time, NS_PER_S));
}

void date_to_text(int64_t time, char text[DATE_SIZE])
{
	*put_date(text, time, STAMP_UTC) = '\0';
}

static uint64_t magnitude(int64_t time)
{
	return time < 0 ? -(uint64_t)time : (uint64_t)time;
}

static char *put_seconds(char *at, int64_t time)
{
	if (time < 0)
		*at++ = '-';
	return put_fraction(put_unsigned(at, magnitude(time) / NS_PER_S),
			    magnitude(time) % NS_PER_S);
}

/* @text to @end ends in the eight digits of @rest. */
static void remember(struct stamp_prefix *prefix, const char *text, const char *end, int64_t time,
		     uint64_t rest)
{
	/* Near the ends of int64_t, the duration would wrap around, or take in TIME_NONE. */
	bool usable = time > INT64_MIN + EIGHT_DIGITS && time < INT64_MAX - EIGHT_DIGITS;
	prefix->start = (uint64_t)time - rest;
	prefix->duration = usable ? EIGHT_DIGITS : 0;
	prefix->length = (size_t)(end - text) - 8;
	memcpy(prefix->text, text, prefix->length);
}

/* Writes @before and @time - @origin. */
static char *put_difference(char *at, struct stamp_prefix *prefix, const char *before, int64_t time,
			    int64_t origin)
{
	uint64_t difference = (uint64_t)time - (uint64_t)origin;
	char *end = put_text(at, before);
	if (time < origin)
		return put_unsigned(put_text(end, "-"), -difference);
	end = put_unsigned(end, difference);
	if (difference >= EIGHT_DIGITS)
		remember(prefix, at, end, time, difference % EIGHT_DIGITS);
	return end;
}

/* After the bracket. In a slow stream, making the date anew would be half of all the work. */
static char *put_next_date(const struct stamper *stamper, char *at, int64_t time)
{
	const struct stamp_prefix *last = &stamper->time;
	uint64_t ns = (uint64_t)floor_remainder(time, NS_PER_S);
	if (!last->duration || last->start - ((uint64_t)time - ns) >= NS_PER_S)
		return put_date(at, time, stamper->style);
	size_t length = last->length - strlen("[.0");
	memcpy(at, last->text + 1, length);
	return put_fraction(at + length, ns);
}

static char *put_txt_stamp(struct stamper *stamper, char *at, int64_t time)
{
	bool is_date = stamper->style != STAMP_SECONDS;
	*at = '[';
	char *end = is_date ? put_next_date(stamper, at + 1, time) : put_seconds(at + 1, time);
	/* The last digits of negative seconds count down. */
	if (is_date || time >= 0)
		remember(&stamper->time, at, end, time,
			 (uint64_t)floor_remainder(time, EIGHT_DIGITS));
	return put_text(end, "] ");
}

char *stamper_put_afresh(struct stamper *stamper, char *at, int64_t time)
{
	if (stamper->layout == LAYOUT_TXT)
		return time == TIME_NONE ? at : put_txt_stamp(stamper, at, time);
	const char *before_time = spellings[stamper->layout].time;
	const char *before_relative = spellings[stamper->layout].relative;
	if (time == TIME_NONE) {
		const char *none = spellings[stamper->layout].none;
		return put_text(
			put_text(put_text(put_text(at, before_time), none), before_relative), none);
	}
	at = put_difference(at, &stamper->time, before_time, time, 0);
	return put_difference(at, &stamper->relative, before_relative, time, stamper->origin);
}

/* The length of @time - @origin; narrows [*low, *high] to the times for which it is the same. */
static unsigned int difference_length(int64_t time, int64_t origin, wide_int *low, wide_int *high)
{
	uint64_t difference = (uint64_t)time - (uint64_t)origin;
	if (time < origin) {
		*low = *high = time;
		return 1 + decimal_length(-difference);
	}
	unsigned int length = decimal_length(difference);
	wide_int power = powers_of_ten[length - 1];
	*low = MAX(*low, origin + (length > 1 ? power : 0));
	*high = MIN(*high, origin + power * 10 - 1);
	return length;
}

/* It is the same for all times whose time_ns has the same sign and length. */
static unsigned int txt_stamp_length(int64_t time, enum stamp_style style)
{
	if (style != STAMP_SECONDS)
		return sizeof("[] ") - 1 + DATE_SIZE - 1;
	return sizeof("[.123456789] ") - 1 + (time < 0) +
	       decimal_length(magnitude(time) / NS_PER_S);
}

void stamp_digits_update(struct stamp_digits *digits, int64_t time)
{
	wide_int low = time, high = time;
	digits->count = digits->txt_length = 0;
	if (time != TIME_NONE) {
		low = INT64_MIN + 1;
		high = INT64_MAX;
		digits->txt_length = txt_stamp_length(time, digits->style);
		digits->count += difference_length(time, 0, &low, &high);
		digits->count += difference_length(time, digits->origin, &low, &high);
	}
	digits->start = (uint64_t)low;
	digits->duration = (uint64_t)(high - low + 1);
}

size_t stamp_fixed_length(enum layout layout, bool has_clock)
{
	if (layout == LAYOUT_TXT)
		return 0;
	return strlen(spellings[layout].time) + strlen(spellings[layout].relative) +
	       (has_clock ? 0 : 2 * strlen(spellings[layout].none));
}
