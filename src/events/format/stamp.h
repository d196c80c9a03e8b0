/* The time that starts a line. */
#ifndef CTFFS_FORMAT_STAMP_H
#define CTFFS_FORMAT_STAMP_H

#include "event/time.h"
#include "format/layout.h"
#include "format/literal.h"
#include "format/number.h"
#include "format/stamp_style.h"

/* "2016-03-04 17:46:22.795430575" and a NUL. */
#define DATE_SIZE 30
#define STAMP_MAX_LENGTH 64

void date_to_text(int64_t time, char text[DATE_SIZE]);

/*
 * A time's last eight digits change with every event, but what goes before them only ten times a
 * second. This remembers that part, for the times from @start to before @start + @duration.
 */
struct stamp_prefix {
	uint64_t start, duration;
	size_t length;
	char text[COPY_STRIDE];
};

struct stamper {
	enum layout layout;
	int64_t origin; /* of rel_ns */
	enum stamp_style style;
	struct stamp_prefix time, relative;
};

/* Writes any stamp, and prepares the prefixes for the next ones. */
char *stamper_put_afresh(struct stamper *stamper, char *at, int64_t time);

static inline char *put_after_prefix(char *at, const struct stamp_prefix *prefix, uint64_t rest)
{
	copy_stride(at, prefix->text);
	return put_eight_digits(at + prefix->length, rest);
}

static ALWAYS_INLINE char *stamper_put(struct stamper *stamper, char *at, int64_t time)
{
	uint64_t rest = (uint64_t)time - stamper->time.start;
	if (unlikely(rest >= stamper->time.duration))
		return stamper_put_afresh(stamper, at, time);
	if (stamper->layout == LAYOUT_TXT)
		return put_text(put_after_prefix(at, &stamper->time, rest), "] ");
	uint64_t relative_rest = (uint64_t)time - stamper->relative.start;
	if (unlikely(relative_rest >= stamper->relative.duration))
		return stamper_put_afresh(stamper, at, time);
	return put_after_prefix(put_after_prefix(at, &stamper->time, rest), &stamper->relative,
				relative_rest);
}

/* What varies in the length of stamps. It holds for @duration from @start. */
struct stamp_digits {
	int64_t origin;
	enum stamp_style style;
	uint64_t start, duration;
	unsigned int count; /* the digits and signs of time_ns and rel_ns */
	unsigned int txt_length; /* the whole stamp of txt */
};

static inline bool stamp_digits_cover(const struct stamp_digits *digits, int64_t time)
{
	return (uint64_t)time - digits->start < digits->duration;
}

void stamp_digits_update(struct stamp_digits *digits, int64_t time);

static inline unsigned int stamp_digits_length(const struct stamp_digits *digits,
					       enum layout layout)
{
	return layout == LAYOUT_TXT ? digits->txt_length : digits->count;
}

/* The same, for any @time. */
static inline unsigned int stamp_varying_length(struct stamp_digits *digits, enum layout layout,
						int64_t time)
{
	if (unlikely(!stamp_digits_cover(digits, time)))
		stamp_digits_update(digits, time);
	return stamp_digits_length(digits, layout);
}

/* The rest of a stamp's length. */
size_t stamp_fixed_length(enum layout layout, bool has_clock);

#endif
