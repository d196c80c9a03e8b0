#include "engine/history.h"

#include <errno.h>
#include <malloc.h>

#include "base/interrupt.h"

/* Besides its open spans, a tracker may keep indexes to them, or what they will need. */
#define VALUES_PER_SPAN 3

/* Where a history stands: before a chapter, of a trace whose earlier ones have that hash. */
struct standing {
	size_t chapter;
	uint64_t hash;
	int64_t open_spans;
};

struct history {
	struct histories *all;
	uint64_t table_hash;
	struct state state;
	struct standing now;
	struct standing before; /* its last chapter, if that can be undone; else at chapter 0 */
	struct standing failure; /* just after the chapter in which too many were open; or at 0 */
	bool is_taken;
	struct chapter_claim *claims;
};

struct histories {
	size_t memory_limit;
	pthread_mutex_t mutex; /* over the rest, and all of a history but a state that is taken */
	pthread_cond_t changed;
	struct map by_id;
	VECTOR(struct history *) list;
};

struct histories *histories_create(size_t memory_limit)
{
	struct histories *histories = xmalloc(sizeof(*histories));
	*histories = (struct histories){ memory_limit, PTHREAD_MUTEX_INITIALIZER,
					 PTHREAD_COND_INITIALIZER };
	return histories;
}

void histories_destroy(struct histories *histories)
{
	if (!histories)
		return;
	vector_for_each(history, &histories->list) {
		state_deinit(&(*history)->state);
		free(*history);
	}
	free(histories->list.items);
	map_deinit(&histories->by_id);
	free(histories);
}

static void start_again(struct history *history)
{
	state_deinit(&history->state);
	history->now = history->before = (struct standing){ 0 };
}

struct history *histories_obtain(struct histories *histories, const struct span_table *table)
{
	SCOPED_LOCK(&histories->mutex);
	AUTO_FREE char *id = span_table_id(table);
	void **slot = map_slot(&histories->by_id, id, strlen(id));
	struct history *earlier = *slot;
	/* Two snapshots that shared one under different hashes would keep restarting it. */
	if (!earlier || earlier->table_hash != table->hash) {
		if (earlier && !earlier->claims)
			start_again(earlier);
		struct history *history = *slot = xcalloc(1, sizeof(*history));
		history->all = histories;
		history->table_hash = table->hash;
		state_init(&history->state, table->tracker->value_size, table->tracker->has_bytes);
		vector_push(&histories->list, history);
	}
	return *slot;
}

void histories_trim(struct histories *histories)
{
	SCOPED_LOCK(&histories->mutex);
	for (;;) {
		struct history *largest = NULL;
		size_t memory = 0;
		vector_for_each(history, &histories->list) {
			if ((*history)->claims)
				continue;
			size_t own = state_memory(&(*history)->state);
			memory += own;
			if (!largest || own > state_memory(&largest->state))
				largest = *history;
		}
		if (!largest || memory <= histories->memory_limit)
			return;
		start_again(largest);
		/* Its pages are small, and would otherwise stay with the process. */
		malloc_trim(0);
	}
}

/* Whether @standing is in the trace of @claim, and not past its chapter. */
static bool leads_to(const struct standing *standing, const struct chapter_claim *claim)
{
	return standing->chapter <= claim->chapter &&
	       (!standing->chapter ||
		standing->hash ==
			table_hash_before(claim->table, claim->schedule, standing->chapter));
}

/* Whether it is further on in the very trace of @claim. */
static bool has_passed(const struct history *history, const struct chapter_claim *claim)
{
	struct chapter_claim later = *claim;
	later.chapter = claim->schedule->chapters->list.count;
	return history->now.chapter > claim->chapter && leads_to(&history->now, &later);
}

size_t history_claim(struct chapter_claim *claim)
{
	struct history *history = claim->table->history;
	SCOPED_LOCK(&history->all->mutex);
	claim->next = history->claims;
	history->claims = claim;
	if (has_passed(history, claim) || leads_to(&history->now, claim))
		return history->now.chapter;
	return leads_to(&history->before, claim) ? history->before.chapter : 0;
}

void history_release(struct chapter_claim *claim)
{
	struct history *history = claim->table->history;
	SCOPED_LOCK(&history->all->mutex);
	for (struct chapter_claim **link = &history->claims; *link; link = &(*link)->next) {
		if (*link == claim) {
			*link = claim->next;
			break;
		}
	}
	pthread_cond_broadcast(&history->all->changed);
}

static uint32_t most_open(const struct chapter_claim *claim)
{
	return schedule_index(claim->schedule)->context->most_open_spans;
}

static struct error *too_many_open(const struct chapter_claim *claim)
{
	return error_create(
		EFBIG,
		"spans/%s: more than the limit of %u spans are open at once, so most of its "
		"beginnings never end; if they end in another thread, pair them under spans/by/",
		claim->table->path, most_open(claim));
}

static bool is_claimed(const struct history *history, size_t chapter)
{
	const struct chapter_claim *claim = history->claims;
	while (claim && claim->chapter != chapter)
		claim = claim->next;
	return claim;
}

static void go_back(struct history *history, const struct chapter_claim *claim)
{
	if (!history->before.chapter || !leads_to(&history->before, claim)) {
		start_again(history);
		return;
	}
	state_undo_chapter(&history->state);
	history->now = history->before;
	history->before = (struct standing){ 0 };
}

struct error *history_take_turn(struct chapter_claim *claim, bool goes_back,
				enum turn_result *result, size_t *position, struct state **state)
{
	struct history *history = claim->table->history;
	SCOPED_LOCK(&history->all->mutex);
	for (;; interrupt_wait(&history->all->changed, &history->all->mutex)) {
		TRY(interrupt_check());
		if (history->failure.chapter && leads_to(&history->failure, claim))
			return too_many_open(claim);
		if (history->is_taken)
			continue;
		*result = TURN_HAS_PASSED;
		if (!goes_back && has_passed(history, claim))
			return NULL;
		if (!leads_to(&history->now, claim))
			go_back(history, claim);
		*position = history->now.chapter;
		*result = *position == claim->chapter ? TURN_IS_TAKEN : TURN_NEEDS_EARLIER;
		if (*result == TURN_IS_TAKEN || !is_claimed(history, *position))
			break;
	}
	history->is_taken = *result == TURN_IS_TAKEN;
	*state = &history->state;
	return NULL;
}

bool history_is_within_limit(const struct chapter_claim *claim, int64_t opened)
{
	const struct history *history = claim->table->history;
	return history->now.open_spans + opened <= most_open(claim) &&
	       state_count(&history->state) <= (size_t)VALUES_PER_SPAN * most_open(claim);
}

struct error *history_end_turn(struct chapter_claim *claim, int64_t opened)
{
	struct history *history = claim->table->history;
	SCOPED_LOCK(&history->all->mutex);
	size_t next = claim->chapter + 1;
	bool is_within_limit = history_is_within_limit(claim, opened);
	history->before = history->now;
	history->now =
		(struct standing){ next, table_hash_before(claim->table, claim->schedule, next),
				   history->now.open_spans + opened };
	history->is_taken = false;
	pthread_cond_broadcast(&history->all->changed);
	if (is_within_limit)
		return NULL;
	history->failure = history->now;
	start_again(history);
	return too_many_open(claim);
}

void history_leave(struct chapter_claim *claim)
{
	struct history *history = claim->table->history;
	SCOPED_LOCK(&history->all->mutex);
	history->is_taken = false;
	pthread_cond_broadcast(&history->all->changed);
}
