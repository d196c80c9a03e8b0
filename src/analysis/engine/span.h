/* A span as trackers keep it, and as its row reaches a file or a reducer. */
#ifndef CTFFS_ENGINE_SPAN_H
#define CTFFS_ENGINE_SPAN_H

#include "rows/rows.h"
#include "threads/chapter_events.h"

/* Where an event is, to be decoded again by whoever wants its values. */
struct event_place {
	int64_t key;
	uint64_t bit;
	uint64_t clock_offset; /* from the key, so that it is mostly the same */
	uint32_t packet, stream, class;
	uint32_t is_trusted : 1;
	uint32_t hint : 31; /* its index in the chapter's list, if that is still at hand */
};

enum {
	SPAN_IS_DOUBTFUL = 1, /* whatever its end is */
	SPAN_IS_RECURSIVE = 2, /* within a call of the same name, so it adds nothing to a total */
	SPAN_IS_IN_HANDLER = 4, /* for SHOWN_AS_WAKES: an interrupt or a timer woke its thread */
	SPAN_IS_RETRIED = 8, /* it is abandoned only to begin again, so it is not unfinished */
};

/* What the timeline draws a span beside. A disk is known by the row's name. */
enum span_owner { OWNER_THREAD, OWNER_CPU, OWNER_SOFTIRQS, OWNER_DISK };

/* A tracker's value begins with one, and goes on with whatever else its row will need. */
struct span {
	struct event_place begin;
	int64_t lag; /* from the key to the time; 0 unless time runs backwards */
	int64_t nested_ns; /* in the spans within it that have ended */
	uint32_t thread; /* the row's */
	uint32_t cpu; /* that it began on, or CPU_NONE */
	uint32_t depth; /* see run_push() */
	union {
		/* Those of one owner and lane nest: an end in the timeline closes the latest. */
		uint32_t lane;
		uint32_t waker; /* a thread, for SHOWN_AS_WAKES and SHOWN_AS_ARROWS */
	};
	uint32_t owner;
	uint32_t flags;
};

static inline int64_t span_time(const struct span *span)
{
	return (int64_t)((uint64_t)span->begin.key + (uint64_t)span->lag);
}

/* In the merged order of their first events. */
static inline int span_compare(const struct span *a, const struct span *b)
{
	const struct event_place *x = &a->begin, *y = &b->begin;
	return merge_pos_compare(&(struct merge_pos){ x->key, x->stream, { x->packet, x->bit } },
				 &(struct merge_pos){ y->key, y->stream, { y->packet, y->bit } });
}

/* Only the first is a row of a table. The others are half a pair. */
enum outcome {
	SPAN_ENDED,
	SPAN_ABANDONED, /* it turns out here that it will never end */
	SPAN_STILL_OPEN, /* at the trace's last event */
	SPAN_NEVER_BEGAN, /* its span is made of the ending event */
};

/* It lasts for one call. */
struct span_row {
	const struct span *span;
	size_t table; /* among those that were asked for */
	enum outcome outcome;
	bool is_doubtful;
	int64_t end_key, duration;
	const struct chapter_event *end; /* unless it is stored, or no event ends it */
	struct run *run; /* NULL if it is stored */

	/* Of a stored one; see stored_rows.h. */
	struct event_place stored_end;
	struct varint_reader stored_values;
};

static inline int64_t span_row_self_ns(const struct span_row *row)
{
	return saturating_add(row->duration, -row->span->nested_ns);
}

/* Its name and its own columns are worked out only for who asks. Each lasts until asked again. */
struct text span_row_name(const struct span_row *row);
void span_row_columns(const struct span_row *row, struct datum *ret, size_t count);

static inline struct datum datum_id(int64_t id)
{
	return id == ID_NONE ? DATUM_NONE : datum_signed(id);
}

/* A sum, which stops at the most that a column holds. */
static inline struct datum datum_total(uint64_t total)
{
	return datum_signed((int64_t)MIN(total, INT64_MAX));
}

/* Absent if it is empty. */
static inline struct datum datum_text(struct text text)
{
	return text.length ? datum_bytes(DATUM_TEXT, text.bytes, text.length) : DATUM_NONE;
}

#endif
