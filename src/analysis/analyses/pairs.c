/*
 * spans/BEGIN..END, and rules without `by`. An END closes the latest open BEGIN of its thread that
 * agrees in the payload fields which both have, or else the latest of all.
 *
 * The spans of a thread that agree are a stack, and all of its spans are a list besides. So either
 * is found at once, however many are open.
 */
#include "analyses/pair_table.h"

/* Each group of a table has a scope of threads, from this one on. */
enum { SCOPE_OF_SPANS, SCOPE_OF_THREADS };

/* Names a span in its stack. */
struct __attribute__((packed)) link {
	uint64_t stack; /* the id of its key */
	uint32_t height; /* its depth plus one; 0 for no span */
};

struct pair {
	struct pair_span start;
	struct link earlier, later;
};

/* Of a thread that has any open. */
struct thread_pairs {
	struct link latest;
	uint32_t extra_lanes;
	uint64_t lanes; /* a bit for each of the first 64 that a stack has */
};

static struct state_key key_of_stack(uint64_t stack)
{
	return (struct state_key){ SCOPE_OF_SPANS, 0, stack };
}

static uint64_t stack_at_hand(struct run *run, struct state_key thread,
			      const struct pair_class *class)
{
	uint64_t values;
	pair_hash_values(run, class, &values);
	return values ? hash_u64(values, thread.id) : thread.id;
}

static struct pair *follow(struct run *run, struct link link)
{
	struct pair *top = link.height ? state_find(run->state, key_of_stack(link.stack)) : NULL;
	if (!top || top->start.span.depth + 1 == link.height)
		return top;
	return state_find(run->state,
			  (struct state_key){ SCOPE_OF_SPANS, link.height, link.stack });
}

/* Stacks need not end in the order in which they began, so each is drawn apart. */
static uint32_t take_lane(struct thread_pairs *thread)
{
	if (thread->lanes == UINT64_MAX)
		return 64 + thread->extra_lanes++;
	uint32_t lane = (uint32_t)__builtin_ctzll(~thread->lanes);
	thread->lanes |= BIT(lane);
	return lane;
}

static void take_begin(struct run *run, const struct pair_class *class)
{
	struct state_key key = key_of_emitter(run, SCOPE_OF_THREADS + class->group);
	struct thread_pairs *thread = state_obtain(run->state, key);
	uint64_t stack = stack_at_hand(run, key, class);
	struct pair *pair = run_push(run, key_of_stack(stack));
	const struct pair *below = run_below(run, pair);
	pair_start(run, class, &pair->start);
	span_doubt_emitter(run, &pair->start.span);
	pair->start.span.lane =
		below ? below->start.span.lane
		      : take_lane(thread) * pair_settings_of(run)->group_count + class->group;
	pair->earlier = thread->latest;
	thread->latest = (struct link){ stack, pair->start.span.depth + 1 };
	if (pair->earlier.height)
		follow(run, pair->earlier)->later = thread->latest;
	run_begin(run, &pair->start.span);
}

/* Of the top of a stack. Returns false once the thread has none. */
static bool remove_pair(struct run *run, struct thread_pairs *thread, struct pair *pair)
{
	struct pair *earlier = follow(run, pair->earlier), *later = follow(run, pair->later);
	if (earlier) {
		earlier->later = pair->later;
		span_enclose(&earlier->start.span, &pair->start.span,
			     later ? 0 : run_duration(run, &pair->start.span));
	}
	*(later ? &later->earlier : &thread->latest) = pair->earlier;
	uint32_t lane = pair->start.span.lane / pair_settings_of(run)->group_count;
	if (!pair->start.span.depth && lane < 64)
		thread->lanes &= ~BIT(lane);
	run_pop(run, pair);
	if (!earlier && !later)
		state_remove(run->state, thread);
	return earlier || later;
}

/* Of the thread at hand. Where switches tell the thread, losing them loses its events too. */
static bool may_have_lost_any(const struct run *run)
{
	return doubt_in_trace(run, run->trace, INT64_MIN) ||
	       (run->event->flags & EVENT_THREAD_IS_INFERRED &&
		doubt_in_trace(run, run->meanings->traces[run->trace].host, INT64_MIN));
}

static void take_end(struct run *run, const struct pair_class *class)
{
	struct state_key key = key_of_emitter(run, SCOPE_OF_THREADS + class->group);
	struct thread_pairs *thread = state_find(run->state, key);
	if (!thread) {
		struct pair stray = { 0 };
		pair_start(run, class, &stray.start);
		run_stray_end(run, &stray.start.span);
		return;
	}
	struct pair *pair = state_find(run->state, key_of_stack(stack_at_hand(run, key, class)));
	/* The one that agrees may have been lost, at any time. */
	bool may_lack_own = !pair &&
			    (run->table->actions & BIT(EVENT_ENDS) || class->events->tests.count) &&
			    class->key_count && may_have_lost_any(run);
	pair = pair ? pair : follow(run, thread->latest);
	span_doubt_emitter(run, &pair->start.span);
	run_end(run, &pair->start.span, may_lack_own || doubt_in_thread(run, &pair->start.span));
	remove_pair(run, thread, pair);
}

static void step(struct run *run, const struct chapter_event *event)
{
	(void)event;
	pair_take_side(run, SIDE_END, take_end);
	pair_take_side(run, SIDE_BEGIN, take_begin);
}

static void forget(struct run *run, const struct chapter_event *death)
{
	uint32_t groups = pair_settings_of(run)->group_count;
	for (uint32_t i = 0; i < run->meanings->session_count * groups; i++) {
		struct thread_pairs *thread =
			state_find(run->state, key_of_thread(SCOPE_OF_THREADS + i % groups,
							     death->thread, i / groups));
		for (bool has_more = thread; has_more;) {
			struct pair *latest = follow(run, thread->latest);
			finish_thread_span(run, latest);
			has_more = remove_pair(run, thread, latest);
		}
	}
}

static void finish(struct run *run, void *value)
{
	if (state_key_of(value).scope == SCOPE_OF_SPANS)
		finish_thread_span(run, value);
}

const struct tracker pairs_tracker = {
	.version = 2,
	.shown = SHOWN_ON_THREADS,
	.begins = PAIR_BEGINS,
	.ends = PAIR_ENDS,
	.hides_pairs = true,
	.value_size = sizeof(struct pair),
	.step = step,
	.forget = forget,
	.finish = finish,
	.name_row = pair_name_row,
	.fill_row = pair_fill_row,
	.bind = pair_bind,
	.add_columns = pair_add_columns,
};
