/*
 * The one engine that pairs events into spans, for all tables of a plan. One thread's.
 *
 * What it does with a chapter depends only on the spans that are open as the chapter begins.
 */
#ifndef CTFFS_SPANS_PAIRING_H
#define CTFFS_SPANS_PAIRING_H

#include "spans/open_spans.h"
#include "spans/plan.h"
#include "threads/thread_cursor.h"

struct pairing;

/* Each is optional. The event at hand is that of pairing->cursor, and @span lasts for the call. */
struct span_visitor {
	void (*begin)(struct pairing *pairing, const struct open_span *span);
	/* Returns false if it wants no more. */
	bool (*end)(struct pairing *pairing, const struct open_span *span, bool is_doubtful);
	/* Half a pair: @span will never end, or if it is NULL, the event ends none of @table. */
	void (*unfinished)(struct pairing *pairing, size_t table, const struct open_span *span);
	/* Every event, after the above. With this, the pairing decodes all classes. */
	void (*event)(struct pairing *pairing);
};

/* Visitors embed one. */
struct pairing {
	const struct span_plan *plan;
	const struct span_visitor *visitor;
	struct thread_cursor cursor;
	struct open_spans open;

	bool is_stopped;
	struct buffer key, scratch;
};

/* It starts with no open spans, as the first chapter does. */
void pairing_init(struct pairing *pairing, const struct span_plan *plan,
		  const struct span_visitor *visitor);
void pairing_deinit(struct pairing *pairing);

/*
 * Pairs the events of @chapter, going on from pairing->open. Fails past LIMIT_OPEN_SPANS, and can
 * be interrupted. After the last chapter, what is still open will never end.
 */
struct error *pairing_run(struct pairing *pairing, size_t chapter);

/* Of @span, if it ends at the event at hand. */
static inline int64_t pairing_duration(const struct pairing *pairing, const struct open_span *span)
{
	wide_int duration = (wide_int)pairing->cursor.event->time - span->time;
	return (int64_t)MIN(MAX(duration, -INT64_MAX), INT64_MAX);
}

#endif
