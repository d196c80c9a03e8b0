/*
 * The open spans of a plan as each chapter begins, so that any chapter can be paired by itself.
 * They are found by one pairing that runs as far as is needed, and are kept in the index.
 * Thread-safe, and shared by counting references.
 */
#ifndef CTFFS_SPANS_HISTORY_H
#define CTFFS_SPANS_HISTORY_H

#include "spans/pairing.h"

struct span_history;

/* Takes what span_plan_init() does. Decodes nothing. */
struct span_history *span_history_create(const struct schedule *schedule,
					 const struct symbols *symbols,
					 const struct span_table *tables, size_t count);
struct span_history *span_history_get(struct span_history *history);
void span_history_put(struct span_history *history);

static inline void span_history_put_at(struct span_history **history)
{
	span_history_put(*history);
}

#define AUTO_SPAN_HISTORY CLEANUP(span_history_put_at) struct span_history *

const struct span_plan *span_history_plan(const struct span_history *history);
size_t span_history_memory(const struct span_history *history);

/* Replaces @ret with the spans that are open as @chapter begins. It can be interrupted. */
struct error *span_history_restore(struct span_history *history, size_t chapter,
				   struct open_spans *ret);

#endif
