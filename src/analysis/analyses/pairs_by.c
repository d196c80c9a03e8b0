/*
 * spans/by/COLUMNS/BEGIN..END, and rules with `by`. Of the BEGINs with equal values an END closes
 * its own thread's, else its process's, else its host's, else any; the latest in each case. A span
 * may outlive its thread.
 *
 * Those with equal values are a list from the latest, whose key has the index 0.
 */
#include "analyses/pair_table.h"
#include "sync/host_clocks.h"

enum { SCOPE_OF_SPANS, SCOPE_OF_HABIT, SCOPE_OF_LANES };

enum { SAME_THREAD, SAME_PROCESS, SAME_HOST, NEARNESS_COUNT };

struct match {
	struct pair_span start;
	uint32_t serial, earlier; /* the indexes that it and the next have, unless they are first */
	/* A bit for each owner from here on in the list, so that a search can soon give up. */
	uint64_t owners[NEARNESS_COUNT];
};

static struct error *load_clocks(struct engine *engine, void **facts, uint64_t *hash)
{
	TRY(host_clocks_load(engine->clocks));
	*facts = engine->clocks;
	*hash = host_clocks_doubt_hash(engine->clocks);
	return NULL;
}

static const struct prescan clocks_prescan = { load_clocks };

static bool clocks_disagree(struct run *run, const struct span *span)
{
	const struct host_clocks *clocks = run_facts(run, &clocks_prescan, NULL);
	uint32_t trace = span_trace(run, span);
	return trace != run->trace && host_clocks_may_disagree(clocks, trace, run->trace);
}

/* 0 if it is not known. */
static uint32_t owner_of(struct run *run, const struct match *match, size_t nearness)
{
	const struct host_clocks *clocks = run_facts(run, &clocks_prescan, NULL);
	if (nearness == SAME_HOST)
		return clocks->hosts.of_trace[span_trace(run, &match->start.span)] + 1;
	if (nearness == SAME_PROCESS)
		return match->start.process;
	return thread_is_known(run->threads, match->start.span.thread) ? match->start.span.thread
								       : 0;
}

static void describe(struct run *run, const struct pair_class *class, struct match *match)
{
	*match = (struct match){ .start.process = event_process(run->threads, run->event) };
	pair_start(run, class, &match->start);
	if (run->event->flags & EVENT_THREAD_IS_UNSURE)
		match->start.span.flags = SPAN_IS_DOUBTFUL;
}

static struct match *next_of(struct run *run, const struct match *match)
{
	struct state_key key = state_key_of(match);
	key.index = match->earlier;
	return key.index ? state_find(run->state, key) : NULL;
}

/* The lanes that are free are a list. Its head has the index 0, and each other its lane as that. */
struct free_lane {
	uint32_t next;
	uint32_t count; /* in the head: of all lanes so far */
};

static struct state_key key_of_lane(uint32_t lane)
{
	return (struct state_key){ SCOPE_OF_LANES, lane };
}

/* These spans overlap freely, so each that is open has a lane to itself. */
static uint32_t take_lane(struct run *run)
{
	struct free_lane *head = state_obtain(run->state, key_of_lane(0));
	uint32_t lane = head->next;
	if (!lane)
		return ++head->count;
	struct free_lane *taken = state_find(run->state, key_of_lane(lane));
	head->next = taken->next;
	state_remove(run->state, taken);
	return lane;
}

static void free_lane(struct run *run, uint32_t lane)
{
	struct free_lane *head = state_obtain(run->state, key_of_lane(0));
	((struct free_lane *)state_obtain(run->state, key_of_lane(lane)))->next = head->next;
	head->next = lane;
}

static void take_begin(struct run *run, const struct pair_class *class)
{
	struct state_key key = { SCOPE_OF_SPANS };
	struct match own;
	describe(run, class, &own);
	if (!pair_hash_values(run, class, &key.id)) {
		run_stray_end(run, &own.start.span);
		return;
	}
	struct match *first = state_obtain(run->state, key);
	if ((key.index = own.earlier = first->serial))
		*(struct match *)state_add(run->state, key) = *first;
	own.serial = first->serial % UINT32_MAX + 1;
	for (size_t i = 0; i < NEARNESS_COUNT; i++)
		own.owners[i] = first->owners[i] | BIT(owner_of(run, &own, i) % 64);
	if (run->table->tracker->shown != NOT_SHOWN)
		own.start.span.lane = take_lane(run);
	*first = own;
	run_begin(run, &first->start.span);
}

/* Sets @later to the one before it in the list, or NULL; and @nearness to why it was chosen. */
static struct match *choose(struct run *run, struct match *first, const struct match *end,
			    struct match **later, size_t *nearness)
{
	for (*nearness = 0; *nearness < NEARNESS_COUNT; ++*nearness) {
		uint32_t owner = owner_of(run, end, *nearness);
		*later = NULL;
		for (struct match *match = first;
		     owner && match && match->owners[*nearness] & BIT(owner % 64);
		     *later = match, match = next_of(run, match)) {
			if (owner_of(run, match, *nearness) == owner)
				return match;
		}
	}
	*later = NULL;
	return first;
}

static void remove_match(struct run *run, struct match *match, struct match *later)
{
	struct match *next = later ? NULL : next_of(run, match);
	if (later)
		later->earlier = match->earlier;
	if (next)
		*match = *next;
	state_remove(run->state, next ? next : match);
}

/* Where threads end their own spans, one that ends another's may have lost its BEGIN. */
static bool may_lack_own(struct run *run, size_t nearness)
{
	const struct state_key habit = { SCOPE_OF_HABIT };
	if (nearness == SAME_THREAD)
		state_obtain(run->state, habit);
	return nearness != SAME_THREAD && doubt_in_trace(run, run->trace, INT64_MIN) &&
	       state_find(run->state, habit);
}

static void take_end(struct run *run, const struct pair_class *class)
{
	struct state_key key = { SCOPE_OF_SPANS };
	struct match end, *later;
	describe(run, class, &end);
	struct match *first =
		pair_hash_values(run, class, &key.id) ? state_find(run->state, key) : NULL;
	if (!first) {
		run_stray_end(run, &end.start.span);
		return;
	}
	size_t nearness;
	struct match *match = choose(run, first, &end, &later, &nearness);
	bool is_doubtful = may_lack_own(run, nearness) || (first->earlier && end.start.span.flags);
	run_end(run, &match->start.span,
		is_doubtful || doubt_anywhere(run, match->start.span.begin.key) ||
			clocks_disagree(run, &match->start.span));
	if (match->start.span.lane)
		free_lane(run, match->start.span.lane);
	remove_match(run, match, later);
}

static void step(struct run *run, const struct chapter_event *event)
{
	(void)event;
	pair_take_side(run, SIDE_END, take_end);
	pair_take_side(run, SIDE_BEGIN, take_begin);
}

static void finish(struct run *run, void *value)
{
	const struct span *span = value;
	if (state_key_of(value).scope == SCOPE_OF_SPANS)
		run_abandon(run, span, doubt_anywhere(run, span->begin.key));
}

#define TRACKER(how_shown) \
	{ \
		.version = 2, .shown = (how_shown), .begins = PAIR_BEGINS, .ends = PAIR_ENDS, \
		.prescans = { &clocks_prescan }, .value_size = sizeof(struct match), .step = step, \
		.finish = finish, .name_row = pair_name_row, .fill_row = pair_fill_row, \
		.bind = pair_bind, .add_columns = pair_add_columns, .hides_pairs = true \
	}

const struct tracker pairs_by_tracker = TRACKER(NOT_SHOWN);
const struct tracker shown_pairs_by_tracker = TRACKER(SHOWN_ON_THREADS);
