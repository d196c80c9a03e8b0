#include "plots/wording.h"

#include <inttypes.h>

#include "base/ascii.h"
#include "base/utf8.h"
#include "format/number.h"

#define ELLIPSIS "..."

const char *word_count(struct arena *arena, uint64_t count)
{
	if (count < 1000)
		return arena_printf(arena, "%" PRIu64, count);
	return arena_printf(arena, "%s,%03" PRIu64, word_count(arena, count / 1000), count % 1000);
}

const char *word_count_of(struct arena *arena, uint64_t count, const char *noun)
{
	const char *plural = noun[strlen(noun) - 1] == 's' ? "es" : "s";
	return arena_printf(arena, "%s %s%s", word_count(arena, count), noun,
			    count == 1 ? "" : plural);
}

const char *word_rounded(struct arena *arena, double value)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P", "E" };
	size_t prefix = 0;
	for (; value >= 999.5 && prefix + 1 < ARRAY_SIZE(prefixes); prefix++)
		value /= 1000;
	return arena_printf(arena, "%.3g%s", value, prefixes[prefix]);
}

const char *word_time(struct arena *arena, uint64_t ns, uint64_t scale)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	unsigned int unit = scale ? MIN((decimal_length(scale) - 1) / 3, 3) : 3;
	int decimals = 3 * (int)unit;
	uint64_t whole = ns / powers_of_ten[decimals], fraction = ns % powers_of_ten[decimals];
	if (!fraction)
		return arena_printf(arena, "%" PRIu64 "%s", whole, units[unit]);
	for (; fraction % 10 == 0; fraction /= 10)
		decimals--;
	return arena_printf(arena, "%" PRIu64 ".%0*" PRIu64 "%s", whole, decimals, fraction,
			    units[unit]);
}

const char *word_duration(struct arena *arena, uint64_t ns)
{
	static const struct {
		uint64_t seconds;
		char letter;
	} units[] = { { 86400, 'd' }, { 3600, 'h' }, { 60, 'm' }, { 1, 's' } };
	uint64_t seconds = ns / NS_PER_S;
	for (size_t i = 0; seconds >= 100 && i + 1 < ARRAY_SIZE(units); i++) {
		if (seconds >= units[i].seconds)
			return arena_printf(arena, "%" PRIu64 "%c %" PRIu64 "%c",
					    seconds / units[i].seconds, units[i].letter,
					    seconds % units[i].seconds / units[i + 1].seconds,
					    units[i + 1].letter);
	}
	unsigned int digits = decimal_length(ns);
	return word_time(arena, digits > 4 ? ns - ns % powers_of_ten[digits - 4] : ns, ns);
}

/* Neither a control character nor U+FFFE or U+FFFF, which XML forbids. */
static bool is_printable(const uint8_t *bytes, size_t length)
{
	if (length == 1)
		return !ascii_is_control(bytes[0]);
	if (length == 2)
		return bytes[0] != 0xc2 || bytes[1] >= 0xa0;
	return length && !(bytes[0] == 0xef && bytes[1] == 0xbf && bytes[2] >= 0xbe);
}

const char *word_printable(struct arena *arena, const char *text)
{
	AUTO_BUFFER out = { 0 };
	const uint8_t *at = (const uint8_t *)text, *end = at + strlen(text);
	while (at < end) {
		size_t length = utf8_length(at, (size_t)(end - at));
		if (is_printable(at, length)) {
			buffer_append(&out, at, length);
			at += length;
		} else {
			buffer_printf(&out, "\\x%02x", *at++);
		}
	}
	return arena_strdup(arena, buffer_string(&out));
}

static const char *skip_characters(const char *text, size_t count)
{
	for (; count; count--)
		text += utf8_length((const uint8_t *)text, strnlen(text, 4));
	return text;
}

size_t character_count(const char *text)
{
	size_t count = 0;
	for (; *text; count++)
		text = skip_characters(text, 1);
	return count;
}

/* Names from one trace tend to differ at their ends. */
static size_t head_width(size_t width)
{
	return (width - strlen(ELLIPSIS)) / 3;
}

const char *word_fitted(struct arena *arena, const char *text, size_t width)
{
	text = word_printable(arena, text);
	size_t count = character_count(text);
	if (count <= width)
		return text;
	size_t kept = width - strlen(ELLIPSIS), head = head_width(width);
	return arena_printf(arena, "%.*s" ELLIPSIS "%s", (int)(skip_characters(text, head) - text),
			    text, skip_characters(text, count - (kept - head)));
}

/* Whether some other name has both of the ends that word_fitted() has left in @fitted. */
static bool is_ambiguous(const char *text, const char *fitted, size_t width,
			 const struct word_list *names)
{
	size_t head = (size_t)(skip_characters(fitted, head_width(width)) - fitted);
	const char *tail = fitted + head + strlen(ELLIPSIS);
	vector_for_each(name, &names->list) {
		size_t length = strlen(*name);
		if (length >= head + strlen(tail) && memcmp(*name, text, head) == 0 &&
		    streq(*name + length - strlen(tail), tail) && !streq(*name, text))
			return true;
	}
	return false;
}

/* Of the first character of @text that @other does not share; or of its last. */
static size_t index_of_difference(const char *text, const char *other)
{
	for (size_t index = 0;; index++) {
		size_t length = (size_t)(skip_characters(text, 1) - text);
		if (!text[length] || strncmp(text, other, length) != 0)
			return index;
		text += length;
		other += length;
	}
}

/* The characters of @text that are at most @reach from one that is marked. */
static void put_near_marks(struct buffer *out, const char *text, const size_t *distances,
			   size_t reach)
{
	out->length = 0;
	for (size_t i = 0; *text; i++) {
		const char *next = skip_characters(text, 1);
		if (distances[i] <= reach)
			buffer_append(out, text, (size_t)(next - text));
		else if (distances[i - 1] <= reach)
			buffer_puts(out, ELLIPSIS);
		text = next;
	}
}

const char *word_fitted_among(struct arena *arena, const char *text, size_t width,
			      const struct word_list *names)
{
	const char *fitted = word_fitted(arena, text, width);
	text = word_printable(arena, text);
	size_t count = character_count(text);
	if (count <= width || !is_ambiguous(text, fitted, width, names))
		return fitted;
	/* Marks both ends, and each place where it parts from another name. */
	AUTO_POINTER(size_t) distances = xcalloc(count, sizeof(*distances));
	for (size_t i = 0; i < count; i++)
		distances[i] = MIN(i, count - 1 - i);
	vector_for_each(name, &names->list)
		distances[index_of_difference(text, *name)] = 0;
	for (size_t i = 1; i < count; i++) {
		distances[i] = MIN(distances[i], distances[i - 1] + 1);
		distances[count - 1 - i] = MIN(distances[count - 1 - i], distances[count - i] + 1);
	}
	AUTO_BUFFER out = { 0 };
	size_t reach = width / 2;
	do
		put_near_marks(&out, text, distances, reach);
	while (character_count(buffer_string(&out)) > width && reach--);
	return arena_strdup(arena, out.data);
}

const char *word_lost(struct arena *arena, const struct loss_totals *totals)
{
	uint64_t count = totals->counts[LOSS_EVENTS], packets = totals->counts[LOSS_PACKETS];
	const char *events = count ? word_count_of(arena, count, "event") : NULL;
	if (totals->has_unknown_size)
		events = events ? arena_printf(arena, "at least %s", events)
				: "an unknown number of events";
	if (!packets)
		return events;
	return arena_printf(arena, "%s%s%s", events ? events : "", events ? " and " : "",
			    word_count_of(arena, packets, "packet"));
}
