/*
 * At each moment, the path follows a chain: the root's state, that of the thread which ends it, and
 * so on, to a state that no thread ends. A row is the time for which a whole chain stays the same.
 * It depends on no earlier or later row, so chapters are walked apart, and windows add up.
 */
#include "analyses/critical_path.h"

#include <errno.h>
#include <inttypes.h>

#include "base/interrupt.h"
#include "engine/history.h"

/* Raise this when the same states would give other rows. */
#define PATH_VERSION 3

#define MOST_LISTED 10

/* So many states of a chain can end at one key only if they go round in a circle. */
#define MOST_TIES 64

const char *const path_kind_names[PATH_UNBORN] = {
	[REASON_UNKNOWN] = "unknown", [REASON_THREAD] = "thread",
	[REASON_TIMER] = "timer",     [REASON_DISK] = "disk",
	[REASON_NETWORK] = "network", [REASON_INTERRUPT] = "interrupt",
	[PATH_RUNNING] = "running",   [PATH_RUNNABLE] = "runnable",
};

/* A switch may tell a new name first, but a tid that begins at @end is not yet its own. */
static const struct thread_identity *identity_by(const struct thread_table *table, uint32_t thread,
						 int64_t end)
{
	const struct thread_identity *at_end = thread_identity(table, thread, end);
	const struct thread_identity *before = thread_identity(table, thread, end - 1);
	return before->tid == at_end->tid ? at_end : before;
}

/* Roots */

static void add_root(struct critical_path *path, struct path_root root)
{
	if (MAX(root.begin, path->from) < MIN(root.end, path->end))
		vector_push(&path->roots, root);
}

/* An exec may change its tid, so perhaps only a part of its life is chosen. */
static void add_life(struct critical_path *path, const struct row_scope *scope, uint32_t thread,
		     const struct life *life)
{
	const struct thread_table *table = &path->index->plan.engine->schedule->threads;
	struct path_root root = { life->end, life->end, thread };
	for (int64_t at = life->end; at > life->begin;) {
		uint32_t change = thread_change_at(table, thread, at - 1);
		bool is_chosen = scope_has_thread(scope, thread, at - 1);
		at = change ? MAX(table->changes.items[change].key, life->begin) : life->begin;
		if (!is_chosen) {
			add_root(path, root);
			root.end = at;
		}
		root.begin = at;
	}
	add_root(path, root);
}

static int compare_roots(const void *left, const void *right)
{
	const struct path_root *a = left, *b = right;
	return a->begin != b->begin ? COMPARE(a->begin, b->begin) : COMPARE(a->thread, b->thread);
}

static struct error *refuse_several(const struct critical_path *path)
{
	const struct schedule *schedule = path->index->plan.engine->schedule;
	const struct thread_table *table = &schedule->threads;
	struct error *err = error_create(
		EINVAL, "a critical path is of one thread at a time; choose one under threads/%s",
		schedule->meanings->trace_count > 1 ? " and hosts/" : "");
	for (size_t i = 0; i < MIN(path->roots.count, MOST_LISTED); i++) {
		const struct path_root *root = &path->roots.items[i];
		const struct thread_identity *own = identity_by(table, root->thread, root->end);
		struct text name = identity_name(table, own);
		error_append(err, "%s %" PRId64, i ? "," : ":", own->tid);
		if (name.length)
			error_append(err, " (%s)", name.bytes);
		if (schedule->meanings->trace_count > 1)
			error_append(
				err, " in %s",
				trace_label(schedule->meanings
						    ->traces[thread_at(table, root->thread)->trace]
						    .trace));
	}
	if (path->roots.count > MOST_LISTED)
		error_append(err, " and more");
	return err;
}

static struct error *sort_roots(struct critical_path *path)
{
	vector_sort(&path->roots, compare_roots);
	const struct path_root *roots = path->roots.items;
	for (size_t i = 1; i < path->roots.count; i++) {
		if (roots[i].begin < roots[i - 1].end)
			return refuse_several(path);
	}
	return NULL;
}

static bool is_ever_chosen(const struct thread_table *table, const struct row_scope *scope,
			   uint32_t thread)
{
	for (uint32_t at = thread_at(table, thread)->last_change; at;
	     at = table->changes.items[at].earlier) {
		if (scope_has_thread(scope, thread, table->changes.items[at].key))
			return true;
	}
	return scope_has_thread(scope, thread, INT64_MIN);
}

/* Threads are in the order of their first chapters, so each of those is loaded at most once. */
static struct error *find_life(const struct critical_path *path, struct chapter_states *states,
			       uint32_t thread, struct life *ret)
{
	const struct schedule *schedule = path->index->plan.engine->schedule;
	*ret = path->index->lives[thread];
	if (ret->begin < ret->end || !thread_is_real(&schedule->threads, thread))
		return NULL;
	size_t chapter = schedule_first_chapter(schedule, thread);
	const struct chapter_range *range = &schedule->chapters->list.items[chapter].range;
	if (range->end.key <= path->from || range->begin.key >= path->end)
		return NULL;
	if (chapter != states->chapter) {
		chapter_states_deinit(states);
		*states = (struct chapter_states){ path->index, chapter };
	}
	return chapter_states_find_life(states, thread, ret);
}

static struct error *find_roots(struct critical_path *path, const struct row_scope *scope)
{
	const struct thread_table *table = &path->index->plan.engine->schedule->threads;
	AUTO(chapter_states) states = { path->index };
	size_t next_check = MOST_LISTED;
	for (uint32_t i = 1; i < table->threads.count; i++) {
		if (!scope_has_trace(scope, thread_at(table, i)->trace) ||
		    !is_ever_chosen(table, scope, i))
			continue;
		struct life life;
		TRY(find_life(path, &states, i, &life));
		add_life(path, scope, i, &life);
		/* So that a name of a million threads is refused at once. */
		if (path->roots.count > next_check) {
			TRY(sort_roots(path));
			next_check = 2 * path->roots.count;
		}
	}
	return sort_roots(path);
}

struct error *critical_path_init(struct critical_path *path, struct engine *engine,
				 const struct row_scope *scope)
{
	const struct schedule *schedule = engine->schedule;
	*path = (struct critical_path){ NULL, scope->from, saturating_add(scope->until, 1) };
	TRY(path_index_load(engine, &path->index));
	histories_trim(engine->options.histories);
	TRY(find_roots(path, scope));
	if (path->roots.count)
		chapters_find(schedule->chapters, MAX(path->roots.items->begin, path->from),
			      MIN(vector_last(&path->roots)->end, path->end) - 1,
			      &path->first_chapter, &path->end_chapter);
	/* The end of any state may change what the path was before. */
	size_t last = engine_chapter_count(engine);
	path->hash = hash_u64(hash_u64(plan_hash(&path->index->plan, last), PATH_VERSION),
			      scope_hash(scope, schedule, last));
	return NULL;
}

void critical_path_deinit(struct critical_path *path)
{
	free(path->roots.items);
}

/* Walking */

/* A link of the chain: for some time, the path is that of @thread. */
struct link_of_chain {
	int64_t begin, end;
	int64_t ends_by; /* the end of the state that leads here */
	uint32_t thread;
	uint32_t waiter_count;
	uint32_t ties;
	bool is_doubtful;
};

struct walk {
	const struct critical_path *path;
	struct path_sink *sink;
	int64_t from, end; /* where its rows begin */
	bool is_stopped;
	struct chapter_states states;
	VECTOR(struct link_of_chain) chain;
	VECTOR(uint32_t) waiters;
};

static void walk_deinit(struct walk *walk)
{
	chapter_states_deinit(&walk->states);
	free(walk->chain.items);
	free(walk->waiters.items);
}

static void give_row(struct walk *walk, const struct path_state *state,
		     const struct link_of_chain *last)
{
	const struct critical_path *path = walk->path;
	const struct thread_table *table = &path->index->plan.engine->schedule->threads;
	bool has_gap = state->is_untold && gap_in_trace(&path->index->plan.tables[0]->gaps,
							thread_at(table, state->thread)->trace,
							last->begin, last->end - 1);
	const struct path_row row = {
		MAX(last->begin, path->from),
		MIN(last->end, path->end),
		state->thread,
		identity_by(table, state->thread, last->end),
		state->next ? REASON_UNKNOWN : state->kind,
		last->is_doubtful || state->next || has_gap,
		walk->waiters.items,
		walk->waiters.count,
	};
	if (row.begin >= walk->from)
		walk->is_stopped = !walk->sink->take(walk->sink, &row);
}

static struct error *walk_root(struct walk *walk, const struct path_root *root)
{
	walk->chain.count = 0;
	vector_push(&walk->chain,
		    (struct link_of_chain){ root->begin, root->end, INT64_MAX, root->thread });
	for (int64_t now = MAX(root->begin, walk->from);
	     now < MIN(root->end, walk->end) && !walk->is_stopped;) {
		while (vector_last(&walk->chain)->end <= now)
			walk->chain.count--;
		const struct link_of_chain *last = vector_last(&walk->chain);
		walk->waiters.count = last->waiter_count;
		struct path_state state;
		TRY(chapter_states_find(&walk->states, last->thread, now, &state));
		const struct link_of_chain next = {
			MAX(last->begin, state.begin),
			MIN(last->end, state.end),
			state.end,
			state.next,
			last->waiter_count + (state.kind != PATH_UNBORN),
			state.end == last->ends_by ? last->ties + 1 : 0,
			last->is_doubtful || state.is_doubtful,
		};
		/* A thread that ends a wait is not waiting then, unless events are missing. */
		if (state.next && state.end <= last->ends_by && next.ties < MOST_TIES) {
			vector_push(&walk->waiters, state.thread);
			vector_push(&walk->chain, next);
		} else {
			give_row(walk, &state, &next);
			now = next.end;
		}
	}
	return NULL;
}

struct error *critical_path_walk(const struct critical_path *path, size_t chapter,
				 struct path_sink *sink)
{
	const struct chapters *chapters = path->index->plan.engine->schedule->chapters;
	const struct chapter_range *range = &chapters->list.items[chapter].range;
	AUTO(walk) walk = { path, sink, MAX(range->begin.key, path->from),
			    MIN(range->end.key, path->end), .states = { path->index, chapter } };
	const struct path_root *roots = path->roots.items;
	for (size_t at = PARTITION_POINT(i, 0, path->roots.count, roots[i].end <= walk.from);
	     at < path->roots.count && roots[at].begin < walk.end; at++)
		TRY(walk_root(&walk, &roots[at]));
	return interrupt_check();
}
