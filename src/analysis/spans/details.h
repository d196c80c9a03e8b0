/*
 * What a span has beyond its times: its name, its thread's, and the values of its first event.
 * Those are kept as it begins, or for a span from an earlier chapter, decoded again. One thread's.
 */
#ifndef CTFFS_SPANS_DETAILS_H
#define CTFFS_SPANS_DETAILS_H

#include "spans/pairing.h"

struct span_details {
	const struct pairing *pairing;
	bool wants_values;
	/* The first failure to decode an event again. The owner takes it. */
	struct error *error;

	VECTOR(struct kept_values) kept; /* like pairing->open.pool */
	struct stream_cursor cursor;
	struct thread_cache threads;
	struct symbol_cache symbols;
	VECTOR(struct datum) values;
	struct buffer name, scratch;
};

/* For the one chapter that @pairing runs. Without @wants_values, it knows only names. */
void span_details_init(struct span_details *details, const struct pairing *pairing,
		       bool wants_values);
void span_details_deinit(struct span_details *details);

/* A visitor calls this as each span begins. */
void span_details_keep(struct span_details *details, const struct open_span *span);

/* Decodes the first event of @span again; NULL after an error. Valid until the next call. */
struct event *span_details_first_event(struct span_details *details, const struct open_span *span);

/* A system call's payload as JSON, or a pair's columns as datums_encode() has them. */
struct text span_details_values(struct span_details *details, const struct open_span *span);

/* Of the thread of @span at @key; or NULL. */
static inline const struct thread_record *
span_details_thread(struct span_details *details, const struct open_span *span, int64_t key)
{
	if (span->thread.tid == ID_NONE)
		return NULL;
	const struct span_plan *plan = details->pairing->plan;
	const struct thread_table *threads = &plan->schedule->threads;
	const struct thread_record *record =
		thread_cache_find(&details->threads, threads, span->thread, key);
	/* Only a pair by values can outlive its thread. */
	if (unlikely(record && record->since > span->begin.key) &&
	    plan->tables[span->table].rule->match == MATCH_VALUES)
		return thread_table_follow(threads, span->thread, span->begin.key, key);
	return record;
}

/* The function of a call; without @span, that of the exit at hand. NULL if it has no address. */
const struct symbol *span_details_symbol(struct span_details *details,
					 const struct open_span *span);

/*
 * The `name` of @span, if it ends at @key; without @span, that of the one in @table which the event
 * at hand would have ended. It may be empty. Valid until the next call.
 */
struct text span_details_name(struct span_details *details, size_t table,
			      const struct open_span *span, int64_t key);

/* The first of a class's columns that a pair has. It has all from there on. */
size_t pair_first_column(const struct columns *columns, enum span_side side);

#endif
