/*
 * Why a row that is not doubtful is true. An end closes the latest open beginning that it matches,
 * so the two belong together if no event between them that matches is missing, or is there by
 * mistake. Missing events lie in gaps, and a row is doubtful if it overlaps one where such an event
 * could have been. Events are there by mistake when they are given to the wrong thread: whatever
 * one of those touches is marked, and the mark passes down its stack.
 *
 * A wakeup is the exception, since it begins with the first wake and not the latest. It needs no
 * gap from the moment its thread last left a CPU.
 */
#include "spans/pairing.h"

#include <errno.h>

#include "base/interrupt.h"
#include "base/limits.h"

/* An exit looks no deeper for its function, so that stray ones cost little in a deep stack. */
#define MOST_UNWOUND 4096

void pairing_init(struct pairing *pairing, const struct span_plan *plan,
		  const struct span_visitor *visitor)
{
	*pairing = (struct pairing){ plan, visitor };
	thread_cursor_init(&pairing->cursor, plan->schedule, visitor->event ? NULL : plan->wanted);
}

void pairing_deinit(struct pairing *pairing)
{
	thread_cursor_deinit(&pairing->cursor);
	open_spans_deinit(&pairing->open);
	buffer_deinit(&pairing->key);
	buffer_deinit(&pairing->scratch);
}

static bool is_idle(const struct thread_cursor *cursor, int64_t tid)
{
	return !tid && cursor->trace->has_idle_thread;
}

/* The thread that a payload names; ID_NONE for an idle one, whose turns are no spans. */
static struct thread_id named_thread(const struct thread_cursor *cursor, enum argument which)
{
	int64_t tid = thread_cursor_argument(cursor, which);
	return (struct thread_id){ is_idle(cursor, tid) ? ID_NONE : tid, cursor->meaning->trace };
}

enum key_type { KEY_THREAD, KEY_STREAM, KEY_CPU, KEY_SOFTIRQ_CPU, KEY_VALUES };

static struct id_key make_key(size_t table, enum key_type type, uint32_t trace, int64_t id)
{
	return (struct id_key){ (uint64_t)table << 35 | (uint64_t)type << 32 | trace,
				(uint64_t)id };
}

/* Values are compared by hash: a collision among one trace's open spans is beyond chance. */
static bool hash_values(struct pairing *pairing, const struct span_table *table,
			enum span_side side, uint64_t *ret)
{
	struct event *event = pairing->cursor.event;
	const struct table_reader *reader = span_plan_reader(pairing->plan, event->class);
	pairing->key.length = 0;
	for (size_t i = 0; i < table->key_column_count; i++) {
		size_t column = table->key_columns[side][i];
		struct datum value = datum_unsigned(event_cursor_stream(&pairing->cursor.events));
		if (column != KEY_COLUMN_STREAM)
			table_reader_read(reader, event, column, column + 1, &pairing->scratch,
					  &value);
		if (value.type == DATUM_ABSENT)
			return false;
		datums_encode(&pairing->key, &value, 1);
	}
	*ret = hash_bytes(0, pairing->key.data, pairing->key.length);
	return true;
}

static struct id_key thread_key(const struct thread_cursor *cursor, size_t table)
{
	uint32_t trace = cursor->meaning->trace;
	if (unlikely(!thread_is_known(cursor->thread)))
		return make_key(table, KEY_STREAM, trace,
				(int64_t)event_cursor_stream(&cursor->events));
	/* The idle threads of all CPUs have one number. */
	if (unlikely(is_idle(cursor, cursor->thread.tid)))
		return make_key(table, KEY_CPU, trace, cursor->cpu);
	return make_key(table, KEY_THREAD, trace, cursor->thread.tid);
}

/* The stack that the event at hand matches; NULL if it lacks a value to match by. */
static ALWAYS_INLINE struct id_entry *find_stack(struct pairing *pairing, size_t table,
						 enum span_side side)
{
	const struct planned_table *planned = &pairing->plan->tables[table];
	const struct thread_cursor *cursor = &pairing->cursor;
	enum event_action action = cursor->meaning->action;
	uint32_t trace = cursor->meaning->trace;
	struct id_key key = make_key(table, KEY_VALUES, 0, 0);
	switch (planned->rule->match) {
	case MATCH_THREAD:
		key = thread_key(cursor, table);
		break;
	case MATCH_CPU:
		key = make_key(table,
			       action == EVENT_SOFTIRQ_ENTRY || action == EVENT_SOFTIRQ_EXIT
				       ? KEY_SOFTIRQ_CPU
				       : KEY_CPU,
			       trace, cursor->cpu);
		break;
	case MATCH_WOKEN:
		key = make_key(table, KEY_THREAD, trace,
			       thread_cursor_argument(cursor,
						      side == SIDE_BEGIN ? ARG_TID : ARG_NEXT_TID));
		break;
	case MATCH_VALUES:
		if (!hash_values(pairing, &planned->table, side, &key.id))
			return NULL;
	}
	return id_map_entry(&pairing->open.tops, key);
}

static void report_unfinished(struct pairing *pairing, size_t table, const struct open_span *span)
{
	if (pairing->visitor->unfinished && !(span && span->is_asleep))
		pairing->visitor->unfinished(pairing, table, span);
}

/* Gives up the top of @stack, and returns the new one. */
static struct open_span *abandon(struct pairing *pairing, struct id_entry *stack)
{
	const struct open_span *span = open_spans_at(&pairing->open, stack->value);
	report_unfinished(pairing, span->table, span);
	return open_spans_pop(&pairing->open, stack);
}

/* Whether it matters to @table that the event at hand may be of another thread. */
static bool is_unsure(const struct pairing *pairing, const struct planned_table *table)
{
	const struct thread_cursor *cursor = &pairing->cursor;
	if (table->rule->match == MATCH_THREAD && !thread_is_known(cursor->thread) &&
	    cursor->trace->is_user_space && cursor->cpu != ID_NONE)
		return true;
	return cursor->is_inferred && thread_cursor_is_unsure(cursor);
}

static void describe_beginning(struct pairing *pairing, size_t table, struct open_span *span)
{
	const struct thread_cursor *cursor = &pairing->cursor;
	span->time = cursor->event->time;
	span->thread = cursor->thread;
	span->begin = *event_cursor_resume_point(&cursor->events);
	span->stream = (uint32_t)event_cursor_stream(&cursor->events);
	span->class = cursor->event->class;
	span->table = (uint32_t)table;
	span->is_asleep = false;
	span->is_doubtful = is_unsure(pairing, &pairing->plan->tables[table]);
	span->number = ID_NONE;
	switch (pairing->plan->tables[table].table.kind) {
	case SPAN_RUNNING:
		span->thread = named_thread(cursor, ARG_NEXT_TID);
		break;
	case SPAN_WAKEUPS:
		span->number = thread_is_known(cursor->thread) ? cursor->thread.tid : ID_NONE;
		span->thread = named_thread(cursor, ARG_TID);
		break;
	case SPAN_SYSCALLS:
	case SPAN_INTERRUPTS:
	case SPAN_CALLS:
		span->number = thread_cursor_argument(cursor, ARG_NUMBER);
		break;
	default:
		break;
	}
}

static void begin_span(struct pairing *pairing, size_t table)
{
	const struct planned_table *planned = &pairing->plan->tables[table];
	enum span_kind kind = planned->table.kind;
	enum argument whose = kind == SPAN_RUNNING ? ARG_NEXT_TID : ARG_TID;
	if ((kind == SPAN_RUNNING || kind == SPAN_WAKEUPS) &&
	    named_thread(&pairing->cursor, whose).tid == ID_NONE)
		return;
	struct id_entry *stack = find_stack(pairing, table, SIDE_BEGIN);
	if (unlikely(!stack)) {
		report_unfinished(pairing, table, NULL);
		return;
	}
	struct open_span *span = open_spans_at(&pairing->open, stack->value);
	if (!stack->value || planned->rule->repeat == REPEAT_NESTS) {
		span = open_spans_push(&pairing->open, stack);
		span->nested_ns = kind == SPAN_WAKEUPS ? INT64_MIN : 0;
	} else if (planned->rule->repeat == REPEAT_REPLACES) {
		report_unfinished(pairing, table, span);
	} else if (!span->is_asleep) {
		return;
	}
	describe_beginning(pairing, table, span);
	if (pairing->visitor->begin)
		pairing->visitor->begin(pairing, span);
}

static bool overlaps_thread_gap(const struct thread_cursor *cursor, const struct gap_map *gaps,
				int64_t from)
{
	uint32_t trace = cursor->meaning->trace, host = cursor->trace->host;
	int64_t until = cursor->key;
	bool has_switches = cursor->schedule->meanings->traces[host].has_switches;
	if (!thread_is_known(cursor->thread))
		return gap_in_stream(gaps, event_cursor_stream(&cursor->events), from, until) ||
		       (has_switches && gap_on_cpu(gaps, host, cursor->cpu, from, until));
	if (thread_cursor_has_run_since(cursor, from) &&
	    !gap_on_cpu(gaps, host, cursor->cpu, from, until))
		return gap_on_cpu(gaps, trace, cursor->cpu, from, until);
	return gap_in_trace(gaps, trace, from, until) ||
	       (cursor->is_inferred && gap_in_trace(gaps, host, from, until));
}

static bool overlaps_gap(const struct thread_cursor *cursor, const struct planned_table *table,
			 const struct open_span *span)
{
	const struct gap_map *gaps = &table->gaps;
	enum span_match match = table->rule->match;
	int64_t from = match == MATCH_WOKEN ? span->asleep_since : span->begin.key;
	if (likely(!gap_anywhere(gaps, from, cursor->key)))
		return false;
	switch (match) {
	case MATCH_CPU:
		return gap_on_cpu(gaps, cursor->meaning->trace, cursor->cpu, from, cursor->key);
	case MATCH_WOKEN:
		return gap_in_trace(gaps, cursor->meaning->trace, from, cursor->key);
	case MATCH_THREAD:
		return overlaps_thread_gap(cursor, gaps, from);
	default:
		return true;
	}
}

/* Gives up the frames above the one that an exit names, and returns that; NULL if there is none. */
static struct open_span *unwind(struct pairing *pairing, const struct planned_table *table,
				struct id_entry *stack)
{
	struct open_span *top = open_spans_at(&pairing->open, stack->value), *frame = top;
	int64_t address = thread_cursor_argument(&pairing->cursor, ARG_NUMBER);
	if (!top || address == ID_NONE)
		return top;
	for (size_t left = MOST_UNWOUND; frame && frame->number != address;)
		frame = left-- ? open_spans_at(&pairing->open, frame->below) : NULL;
	/* Its entry may have been lost, and it would then have unwound these. */
	if (!frame)
		top->is_doubtful |= table->gaps.first <= pairing->cursor.key;
	while (frame && top != frame) {
		bool is_doubtful = top->is_doubtful;
		int64_t nested_ns = top->nested_ns;
		top = abandon(pairing, stack);
		top->is_doubtful |= is_doubtful;
		top->nested_ns = saturating_add(top->nested_ns, nested_ns);
	}
	return frame;
}

/* A wake for a thread that was running began nothing. From here on it can be woken. */
static void note_asleep(struct pairing *pairing, size_t table)
{
	const struct thread_cursor *cursor = &pairing->cursor;
	struct thread_id thread = named_thread(cursor, ARG_TID);
	if (thread.tid == ID_NONE)
		return;
	struct open_spans *open = &pairing->open;
	struct id_entry *stack =
		id_map_entry(&open->tops, make_key(table, KEY_THREAD, thread.trace, thread.tid));
	/* Leaving this out can only add doubt, and adds none before the first gap. */
	bool keeps = pairing->plan->tables[table].gaps.first <= cursor->key &&
		     open->count < LIMIT_OPEN_SPANS / 2;
	if (keeps) {
		struct open_span *span = stack->value ? open_spans_at(open, stack->value)
						      : open_spans_push(open, stack);
		*span = (struct open_span){ .asleep_since = cursor->key,
					    .table = (uint32_t)table,
					    .is_asleep = true };
	} else if (stack->value) {
		open_spans_pop(open, stack);
	}
}

/* Most switches end no wakeup, and those from an idle thread end no turn. */
static bool should_end_a_span(const struct thread_cursor *cursor, enum span_kind kind)
{
	return kind != SPAN_WAKEUPS &&
	       (kind != SPAN_RUNNING || named_thread(cursor, ARG_TID).tid != ID_NONE);
}

static void end_span(struct pairing *pairing, size_t table)
{
	const struct planned_table *planned = &pairing->plan->tables[table];
	enum span_kind kind = planned->table.kind;
	if (kind == SPAN_WAKEUPS)
		note_asleep(pairing, table);
	struct id_entry *stack = find_stack(pairing, table, SIDE_END);
	struct open_span *span = NULL;
	if (stack)
		span = kind == SPAN_CALLS ? unwind(pairing, planned, stack)
					  : open_spans_at(&pairing->open, stack->value);
	if (!span || span->is_asleep) {
		if (span)
			open_spans_pop(&pairing->open, stack);
		if (should_end_a_span(&pairing->cursor, kind))
			report_unfinished(pairing, table, NULL);
		return;
	}
	int64_t duration = pairing_duration(pairing, span);
	bool is_marked = span->is_doubtful || is_unsure(pairing, planned);
	if (pairing->visitor->end) {
		bool is_doubtful =
			is_marked || duration < 0 || overlaps_gap(&pairing->cursor, planned, span);
		pairing->is_stopped |= !pairing->visitor->end(pairing, span, is_doubtful);
	}
	struct open_span *outer = open_spans_pop(&pairing->open, stack);
	if (outer) {
		outer->is_doubtful |= is_marked;
		outer->nested_ns = saturating_add(outer->nested_ns, duration);
	}
}

/* Whether the fork at hand takes the tid of the thread of @span, which is in user space. */
static bool replaces_thread(const struct thread_cursor *cursor, const struct open_span *span)
{
	const struct thread_record *record =
		thread_table_find(&cursor->schedule->threads, span->thread, cursor->key);
	return record && record->since == cursor->key;
}

/* What a thread left open must not be closed by the next to have its tid. */
static void forget_thread(struct pairing *pairing, size_t table)
{
	const struct thread_cursor *cursor = &pairing->cursor;
	const struct trace_meaning *traces = cursor->schedule->meanings->traces;
	bool is_fork = cursor->meaning->action == EVENT_FORK;
	int64_t tid = thread_cursor_argument(cursor, is_fork ? ARG_NEXT_TID : ARG_TID);
	for (const struct trace_meaning *trace = cursor->trace; trace;
	     trace = is_fork ? trace->next_guest : NULL) {
		struct id_entry *stack =
			id_map_entry(&pairing->open.tops,
				     make_key(table, KEY_THREAD, (uint32_t)(trace - traces), tid));
		const struct open_span *top = open_spans_at(&pairing->open, stack->value);
		if (top && trace != cursor->trace && !replaces_thread(cursor, top))
			continue;
		while (top)
			top = abandon(pairing, stack);
	}
}

static struct error *too_many_open(const struct pairing *pairing)
{
	const struct span_plan *plan = pairing->plan;
	AUTO_POINTER(size_t) counts = xcalloc(plan->table_count, sizeof(*counts));
	size_t most = 0;
	vector_for_each(span, &pairing->open.pool) {
		if (++counts[span->table] > counts[most])
			most = span->table;
	}
	return error_create(
		EFBIG,
		"spans/%s: more than the limit of %u spans are open at once, so most of its "
		"beginnings never end; if they end in another thread, pair them under spans/by/",
		plan->tables[most].table.path, LIMIT_OPEN_SPANS);
}

struct error *pairing_run(struct pairing *pairing, size_t chapter)
{
	const struct span_plan *plan = pairing->plan;
	struct thread_cursor *cursor = &pairing->cursor;
	TRY(interrupt_check());
	pairing->is_stopped = false;
	thread_cursor_start(cursor, chapter);
	while (!pairing->is_stopped && thread_cursor_next(cursor)) {
		const uint32_t *range = &plan->first_steps[cursor->event->class];
		for (uint32_t i = range[0]; i != range[1]; i++) {
			const struct plan_step *step = &plan->steps.items[i];
			if (step->what == STEP_END)
				end_span(pairing, step->table);
			else if (step->what == STEP_BEGIN)
				begin_span(pairing, step->table);
			else
				forget_thread(pairing, step->table);
		}
		if (pairing->visitor->event)
			pairing->visitor->event(pairing);
		if (unlikely(pairing->open.count > LIMIT_OPEN_SPANS))
			return too_many_open(pairing);
	}
	return thread_cursor_finish(cursor);
}
