/*
 * It leaves the states to their own tracker, and watches the same events. What is no row of
 * spans/states is reported as an end that never began.
 */
#include "analyses/path_tracker.h"

#include <errno.h>

#include "analyses/states.h"
#include "sync/host_clocks.h"
#include "system/recorded.h"

enum { EVENT_SEGMENT_SENT = EVENT_FIRST_OWN };

#define SCOPE_OF_ARRIVALS (SCOPE_OF_HANDLERS - 1)

#define HANDLER_ENTRIES (BIT(EVENT_IRQ_ENTRY) | BIT(EVENT_SOFTIRQ_ENTRY) | BIT(EVENT_TIMER_ENTRY))

/* The last segment that a CPU's handler has received, if its sender is known. */
struct arrival {
	struct segment_sender sender;
	uint32_t is_matched;
	uint32_t depth; /* of the handlers that have interrupted that one since */
};

struct path_span {
	struct state_span state;
	struct arrival arrival; /* in the handler that last woke it */
	int64_t fork_key;
	uint32_t parent;
	uint32_t kind; /* where it is no row of spans/states */
};

/* Segments */

/* The facts are the clocks with their senders, or NULL past a limit. */
static struct error *load_senders(struct engine *engine, void **facts, uint64_t *hash)
{
	/* Any later segment may repeat an earlier one, which is then matched no more. */
	*hash = engine->clocks->classes.has_both ? engine->schedule->hash : 0;
	struct error *err = host_clocks_load_senders(engine->clocks);
	if (err && err->code != EFBIG)
		return err;
	*facts = err || engine->clocks->is_past_limit ? NULL : engine->clocks;
	if (err) {
		error_append(err, "; critical paths follow no packets");
		engine_log(engine, err->message);
	}
	error_destroy(err);
	return NULL;
}

static const struct prescan senders_prescan = { load_senders };

static bool has_segments(const struct run *run)
{
	return run->engine->clocks->classes.has_both;
}

static bool find_sender(struct run *run, struct segment_sender *ret)
{
	const struct host_clocks *clocks = run_facts(run, &senders_prescan, NULL);
	struct segment_id id;
	return clocks &&
	       segment_of_event(&clocks->classes,
				event_finder_take(run->finder, run->event, FOUND_LAST), &id) &&
	       host_clocks_sender(clocks, id, ret);
}

/* What a handler sends, such as an acknowledgement, is not the doing of its CPU's thread. */
static void take_sending(struct run *run, const struct chapter_event *event)
{
	struct wake_cause cause = wake_cause_of(run, event);
	struct segment_sender sender;
	bool is_unsure = cause.reason == REASON_UNKNOWN && doubt_anywhere(run, INT64_MIN);
	if (!run->sink || !(cause.waker || is_unsure) || !find_sender(run, &sender))
		return;
	struct path_span sending = { .kind = PATH_SENDS };
	span_start(run, &sending.state.span);
	sending.state.span.thread = cause.waker;
	run_stray_end(run, &sending.state.span);
}

static void track_arrivals(struct run *run, const struct chapter_event *event)
{
	struct arrival *arrival = state_obtain(run->state, key_of_cpu(run, SCOPE_OF_ARRIVALS));
	uint64_t action = BIT(event->action);
	if (action & HANDLER_ENTRIES) {
		arrival->depth += arrival->is_matched;
	} else if (action & (SWITCHES | BIT(EVENT_PACKET_RECEIVED)) || !arrival->depth) {
		*arrival = (struct arrival){ 0 };
		if (event->action == EVENT_PACKET_RECEIVED)
			arrival->is_matched = find_sender(run, &arrival->sender);
	} else {
		arrival->depth--;
	}
}

/* Wakes and forks */

/*
 * A thread whose first event is a wake was not yet forked; or it has been blocked for as long as
 * the trace would have shown its switches.
 */
static void report_time_before(struct run *run, const struct path_span *own)
{
	struct path_span before = *own;
	struct span *span = &before.state.span;
	struct wake_cause cause = { PATH_UNBORN, own->parent };
	int64_t until;
	span->begin.key = INT64_MIN;
	span->flags = 0;
	if (own->parent)
		span->flags = doubt_in_trace(run, run->trace, own->fork_key) ? SPAN_IS_DOUBTFUL : 0;
	else if (gap_free_around(&run->table->gaps, run->trace, run->key, &span->begin.key, &until))
		cause = wake_cause_of(run, run->event);
	else
		return;
	before.kind = cause.reason;
	span->waker = cause.waker;
	run_stray_end(run, span);
}

static void take_wake(struct run *run, const struct chapter_event *event)
{
	struct path_span *own =
		CONTAINER_OF(state_span_obtain(run, event->other), struct path_span, state);
	bool was_unseen = state_of_span(&own->state.span) == STATE_UNSEEN;
	if (event->action == EVENT_FORK) {
		int64_t tid = thread_identity(run->threads, event->thread, run->key)->tid;
		if (event->flags & EVENT_THREAD_IS_REAL && tid == run_integer(run, ARG_TID)) {
			own->parent = event->thread;
			own->fork_key = run->key;
		}
	} else if (has_segments(run) &&
		   !(event->action == EVENT_WAKE && own->state.has_early_cause)) {
		const struct arrival *last =
			state_find(run->state, key_of_cpu(run, SCOPE_OF_ARRIVALS));
		own->arrival = last && !last->depth ? *last : (struct arrival){ 0 };
	}
	states_tracker.step(run, event);
	if (was_unseen && state_of_span(&own->state.span) == STATE_WOKEN)
		report_time_before(run, own);
}

static void step(struct run *run, const struct chapter_event *event)
{
	uint64_t action = BIT(event->action);
	if (action & (WAKES | BIT(EVENT_FORK))) {
		if (thread_is_real(run->threads, event->other))
			take_wake(run, event);
	} else if (unlikely(run->own->action == EVENT_SEGMENT_SENT)) {
		take_sending(run, event);
	} else {
		if (action & (HANDLER_ACTIONS | SWITCHES) & ~BIT(EVENT_DISK_DONE) &&
		    has_segments(run))
			track_arrivals(run, event);
		states_tracker.step(run, event);
	}
}

static void forget(struct run *run, const struct chapter_event *death)
{
	states_tracker.forget(run, death);
}

static void finish(struct run *run, void *value)
{
	states_tracker.finish(run, value);
}

static const struct bound_meaning *bind(const struct span_table *table,
					const struct meanings *meanings, uint32_t class)
{
	(void)meanings;
	static const struct bound_meaning sends = { EVENT_SEGMENT_SENT };
	const struct segment_classes *classes = table->settings;
	return classes->has_both && classes->directions[class] == SEGMENT_SENT ? &sends
									       : &no_meaning;
}

struct span_table *path_table(struct engine *engine)
{
	static const struct tracker tracker = {
		.name = "critical-path",
		.version = 1,
		.begins = STATE_BEGINNINGS,
		.ends = SWITCHES,
		.others = STATE_ACTIONS | BIT(EVENT_SEGMENT_SENT),
		.prescans = { &recorded_prescan, &senders_prescan },
		.value_size = sizeof(struct path_span),
		.step = step,
		.forget = forget,
		.finish = finish,
		.bind = bind,
	};
	return engine_table(engine,
			    &(struct span_table){ &tracker, tracker.name, tracker.name,
						  &engine->clocks->classes,
						  states_tracker.version },
			    &(struct arena){ 0 });
}

/* Rows */

/* A loss on any host may have hidden the sending, or an earlier sending of the same segment. */
static void follow_segment(struct run *run, const struct arrival *arrival, struct path_state *state,
			   struct path_send *send)
{
	const struct host_clocks *clocks = run_facts(run, &senders_prescan, NULL);
	const struct segment_sender *sender = &arrival->sender;
	if (!arrival->is_matched) {
		state->is_doubtful |= !clocks || doubt_anywhere(run, state->begin);
		return;
	}
	state->is_doubtful |= host_clocks_disagree(clocks, run->trace, sender->trace) ||
			      doubt_in_trace(run, sender->trace, state->begin);
	if (sender->time > state->begin && sender->time <= state->end)
		*send = (struct path_send){ sender->time, sender->stream };
}

struct path_state path_state_of_row(const struct span_row *row, struct path_send *send)
{
	const struct span *span = row->span;
	const struct path_span *own = CONTAINER_OF(span, const struct path_span, state.span);
	struct path_state state = { span->begin.key, row->end_key, span->thread,
				    .is_doubtful = row->is_doubtful };
	*send = (struct path_send){ .stream = STREAM_NONE };
	if (row->outcome == SPAN_NEVER_BEGAN) {
		state.kind = (uint8_t)own->kind;
		state.is_before_life = true;
	} else if (state_of_span(span) == STATE_BLOCKED) {
		state.kind = (uint8_t)reason_of_span(span);
	} else {
		state.kind = span_is_runnable(span) ? PATH_RUNNABLE : PATH_RUNNING;
	}
	if (state.kind == REASON_THREAD || state.kind == PATH_UNBORN)
		state.next = span->waker;
	else if (state.kind == PATH_SENDS)
		*send = (struct path_send){ state.end, span->begin.stream, span->thread };
	else if (state.kind == REASON_NETWORK && has_segments(row->run))
		follow_segment(row->run, &own->arrival, &state, send);
	return state;
}
