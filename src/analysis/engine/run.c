#include "engine/run.h"

#include <assert.h>
#include <inttypes.h>

#include "engine/engine.h"

static ALWAYS_INLINE struct span_row row_of(struct run *run, const struct span *span,
					    enum outcome outcome)
{
	struct span_row row;
	row.span = span;
	row.table = run->table_index;
	row.outcome = outcome;
	row.end_key = run->key;
	row.duration = run_duration(run, span);
	row.end = outcome == SPAN_ENDED || outcome == SPAN_NEVER_BEGAN ? run->event : NULL;
	row.run = run;
	return row;
}

void run_report(struct run *run, const struct span *span, enum outcome outcome, bool is_doubtful)
{
	struct span_sink *sink = run->sink;
	struct span_row row = row_of(run, span, outcome);
	row.is_doubtful = is_doubtful || span->flags & SPAN_IS_DOUBTFUL || row.duration < 0;
	if (!sink->is_stopped &&
	    scope_has(sink->scope, span, row.end ? row.end->packet->stream : span->begin.stream,
		      run->key, sink->takes_overlaps))
		sink->take(sink, &row);
}

void run_announce(struct run *run, const struct span *span)
{
	struct span_row row = row_of(run, span, SPAN_STILL_OPEN);
	row.is_doubtful = false;
	run->sink->begin(run->sink, &row);
}

/* Stacks. A span that is not the top has its depth plus one as its key's index. */

static struct state_key key_at_depth(const void *value, uint32_t depth)
{
	struct state_key key = state_key_of(value);
	key.index = depth + 1;
	return key;
}

void *run_push(struct run *run, struct state_key key)
{
	struct span *top = state_find(run->state, key);
	if (!top)
		return state_add(run->state, key);
	size_t size = run->table->tracker->value_size;
	uint32_t depth = top->depth;
	memcpy(state_add(run->state, key_at_depth(top, depth)), top, size);
	memset(top, 0, size);
	top->depth = depth + 1;
	return top;
}

void *run_below(struct run *run, const void *value)
{
	uint32_t depth = ((const struct span *)value)->depth;
	return depth ? state_find(run->state, key_at_depth(value, depth - 1)) : NULL;
}

void *run_pop(struct run *run, void *top)
{
	void *below = run_below(run, top);
	if (below)
		memcpy(top, below, run->table->tracker->value_size);
	state_remove(run->state, below ? below : top);
	return below ? top : NULL;
}

void run_abandon_stacks(struct run *run, uint32_t scope, uint32_t thread)
{
	for (uint32_t session = 0; session < run->meanings->session_count; session++) {
		for (struct span *top =
			     state_find(run->state, key_of_thread(scope, thread, session));
		     top; top = run_pop(run, top))
			run_abandon(run, top, doubt_in_thread(run, top));
	}
}

void forget_thread_stacks(struct run *run, const struct chapter_event *death)
{
	run_abandon_stacks(run, 0, death->thread);
}

void finish_thread_span(struct run *run, void *value)
{
	run_abandon(run, value, doubt_in_thread(run, value));
}

/* Doubt */

/* Whether switches show that the thread at hand has been on its CPU since @key. */
static bool has_run_since(const struct run *run, int64_t key)
{
	const struct chapter_event *event = run->event;
	return event->flags & EVENT_THREAD_IS_RUNNING &&
	       attribution_turn_began(run->chapter, event) <= key;
}

bool doubt_of_gaps_in_thread(const struct run *run, const struct span *span)
{
	const struct gap_map *gaps = &run->table->gaps;
	const struct chapter_event *event = run->event;
	uint32_t trace = span_trace(run, span), host = run->meanings->traces[trace].host;
	int64_t from = span->begin.key, until = run->key;
	if (!thread_is_known(run->threads, span->thread))
		return gap_in_stream(gaps, span->begin.stream, from, until) ||
		       (run->meanings->traces[host].actions & SWITCHES &&
			gap_on_cpu(gaps, host, cpu_number(span->cpu), from, until));
	if (event && event->thread == span->thread && has_run_since(run, from) &&
	    !gap_on_cpu(gaps, host, event_cpu(event), from, until))
		return gap_on_cpu(gaps, trace, event_cpu(event), from, until);
	bool names_thread = event && !(event->flags & (EVENT_THREAD_IS_INFERRED | EVENT_IS_DEATH));
	return gap_in_trace(gaps, trace, from, until) ||
	       (!names_thread && gap_in_trace(gaps, host, from, until));
}

/* Names and columns */

struct text span_row_name(const struct span_row *row)
{
	if (row->run)
		return row->run->table->tracker->name_row(row);
	struct varint_reader in = row->stored_values;
	return text_get(&in);
}

void span_row_columns(const struct span_row *row, struct datum *ret, size_t count)
{
	if (!row->run) {
		struct varint_reader in = row->stored_values;
		varint_get_bytes(&in);
		datums_decode(&in, ret, count);
	} else if (count) {
		row->run->table->tracker->fill_row(row, ret);
	}
}

struct event *row_first_event(const struct span_row *row)
{
	return event_finder_find(row->run->finder, &row->span->begin, FOUND_FIRST);
}

struct event *row_last_event(const struct span_row *row)
{
	return row->end ? event_finder_take(row->run->finder, row->end, FOUND_LAST) : NULL;
}

const struct table_reader *run_reader(const struct run *run, uint32_t class)
{
	return engine_reader(run->engine, class);
}

struct text run_printf(struct run *run, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	run->name.length = 0;
	buffer_puts(&run->name, text);
	return text_in(&run->name);
}

struct text run_numbered(struct run *run, const char *word, int64_t number)
{
	return number == ID_NONE ? text_of(word) : run_printf(run, "%s_%" PRId64, word, number);
}

const void *run_facts(struct run *run, const struct prescan *prescan, void **cache)
{
	size_t index = 0;
	while (run->table->tracker->prescans[index] != prescan)
		index++;
	assert(index < MOST_PRESCANS);
	if (unlikely(!run->caches[index]) && prescan->cache_size)
		run->caches[index] = xcalloc(1, prescan->cache_size);
	if (cache)
		*cache = run->caches[index];
	return run->table->facts[index];
}

void run_deinit(struct run *run)
{
	for (size_t i = 0; i < MOST_PRESCANS; i++) {
		if (run->caches[i])
			run->table->tracker->prescans[i]->cache_deinit(run->caches[i]);
		free(run->caches[i]);
	}
	buffer_deinit(&run->name);
	buffer_deinit(&run->scratch);
	buffer_deinit(&run->other_scratch);
}
