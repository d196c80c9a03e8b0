/*
 * Each moment belongs to the frame that is then on top of its thread's stack. A frame is charged
 * whenever it stops being the top, and when its chapter ends, so chapters and windows add up.
 */
#include "profile/stacks.h"

#include "base/interrupt.h"
#include "base/limits.h"
#include "profile/last_events.h"
#include "profile/stack_tree.h"
#include "spans/details.h"

struct stacks {
	struct span_history *history;
	int64_t from;
	wide_int end; /* the first key after the window */
	size_t first_chapter;
	struct last_events last_events;
	pthread_mutex_t mutex; /* over the rest */
	struct stack_tree tree;
};

struct frame {
	uint32_t node;
	int64_t since; /* the key from which it is the top, if it is */
	int64_t last_event; /* of its thread */
};

/* One chapter's pass. */
struct timer {
	struct pairing pairing;
	struct span_details details;
	const struct stacks *stacks;
	VECTOR(struct frame) frames; /* like pairing.open.pool */
	struct stack_tree tree;
};

static void timer_deinit(struct timer *timer)
{
	free(timer->frames.items);
	stack_tree_deinit(&timer->tree);
	span_details_deinit(&timer->details);
	pairing_deinit(&timer->pairing);
}

static struct frame *frame_of(struct timer *timer, const struct open_span *span)
{
	return &timer->frames.items[span - timer->pairing.open.pool.items];
}

static void charge(struct timer *timer, const struct frame *frame, int64_t key)
{
	wide_int end = MIN(MIN(key, frame->last_event), timer->stacks->end);
	int64_t start = MAX(frame->since, timer->stacks->from);
	if (end > start)
		timer->tree.nodes.items[frame->node - 1].self_ns += end - start;
}

/* The name that the thread ended with, since many take theirs only once they run. */
static uint32_t thread_node(struct timer *timer, const struct thread_record *record)
{
	const struct schedule *schedule = timer->pairing.plan->schedule;
	const struct thread_table *threads = &schedule->threads;
	const char *name = record ? thread_name(threads, thread_table_last(threads, record)) : NULL;
	if (record && !name)
		name = thread_table_process_name(threads, schedule->meanings, record);
	return stack_tree_child(&timer->tree, 0, text_of(name && *name ? name : "[unknown]"));
}

/* The frame below it has been added. */
static void add_frame(struct timer *timer, const struct open_span *span, int64_t since)
{
	const struct open_span *below = open_spans_at(&timer->pairing.open, span->below);
	const struct thread_record *record =
		span_details_thread(&timer->details, span, span->begin.key);
	uint32_t node = below ? frame_of(timer, below)->node : thread_node(timer, record);
	if (span->depth < LIMIT_STACK_DEPTH) {
		struct text name = span_details_name(&timer->details, 0, span, span->begin.key);
		node = stack_tree_child(&timer->tree, node,
					name.length ? name : text_of("[unknown]"));
	} else if (span->depth == LIMIT_STACK_DEPTH) {
		node = stack_tree_child(&timer->tree, node, text_of("[deeper]"));
	}
	while (unlikely(timer->frames.count < timer->pairing.open.pool.count))
		vector_push(&timer->frames, (struct frame){ 0 });
	*frame_of(timer, span) =
		(struct frame){ node, since,
				last_events_find(&timer->stacks->last_events, span->stream,
						 span->thread, record) };
}

static void enter(struct pairing *pairing, const struct open_span *span)
{
	struct timer *timer = CONTAINER_OF(pairing, struct timer, pairing);
	span_details_keep(&timer->details, span);
	const struct open_span *below = open_spans_at(&pairing->open, span->below);
	if (below)
		charge(timer, frame_of(timer, below), pairing->cursor.key);
	add_frame(timer, span, pairing->cursor.key);
}

static void leave(struct pairing *pairing, size_t table, const struct open_span *span)
{
	(void)table;
	struct timer *timer = CONTAINER_OF(pairing, struct timer, pairing);
	if (!span)
		return;
	charge(timer, frame_of(timer, span), pairing->cursor.key);
	const struct open_span *below = open_spans_at(&pairing->open, span->below);
	if (below)
		frame_of(timer, below)->since = pairing->cursor.key;
}

static bool leave_by_exit(struct pairing *pairing, const struct open_span *span, bool is_doubtful)
{
	(void)is_doubtful;
	leave(pairing, span->table, span);
	return pairing->cursor.key < CONTAINER_OF(pairing, struct timer, pairing)->stacks->end;
}

static struct error *time_chapter(void *arg, size_t index)
{
	static const struct span_visitor visitor = { enter, leave_by_exit, leave };
	struct stacks *stacks = arg;
	const struct span_plan *plan = span_history_plan(stacks->history);
	size_t chapter = stacks->first_chapter + index;
	const struct chapter_range *range = &plan->schedule->chapters->list.items[chapter].range;
	AUTO(timer) timer = { .stacks = stacks };
	pairing_init(&timer.pairing, plan, &visitor);
	span_details_init(&timer.details, &timer.pairing, false);
	struct open_spans *open = &timer.pairing.open;
	TRY(span_history_restore(stacks->history, chapter, open));
	AUTO(open_span_list) inherited = open_spans_list(open);
	vector_for_each(span, &inherited.list)
		add_frame(&timer, *span, range->begin.key);
	TRY(pairing_run(&timer.pairing, chapter));
	if (timer.details.error)
		return error_copy(timer.details.error);
	for (size_t i = 0; i < open->tops.capacity; i++) {
		const struct open_span *top = open_spans_at(open, open->tops.entries[i].value);
		if (top)
			charge(&timer, frame_of(&timer, top), range->end.key);
	}
	SCOPED_LOCK(&stacks->mutex);
	return stack_tree_merge(&stacks->tree, &timer.tree);
}

static void stacks_deinit(struct stacks *stacks)
{
	last_events_deinit(&stacks->last_events);
	stack_tree_deinit(&stacks->tree);
}

struct error *stacks_write(struct span_history *history, int64_t from, int64_t until,
			   struct buffer *out)
{
	const struct schedule *schedule = span_history_plan(history)->schedule;
	AUTO(stacks) stacks = { history, from, (wide_int)until + 1,
				.mutex = PTHREAD_MUTEX_INITIALIZER };
	size_t end;
	chapters_find(schedule->chapters, from, until, &stacks.first_chapter, &end);
	TRY(last_events_init(&stacks.last_events, schedule));
	TRY(pool_for(schedule_pool(schedule), end - stacks.first_chapter, time_chapter, &stacks));
	return stack_tree_write(&stacks.tree, out);
}
