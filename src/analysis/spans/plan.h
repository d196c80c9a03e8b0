/* Some tables of spans that are paired in one pass: what each class does to which. Thread-safe. */
#ifndef CTFFS_SPANS_PLAN_H
#define CTFFS_SPANS_PLAN_H

#include "rows/table_reader.h"
#include "spans/span_table.h"
#include "symbols/symbols.h"

struct plan_step {
	uint32_t table; /* in span_plan.tables */
	enum { STEP_END, STEP_BEGIN, STEP_FORGET_THREAD } what;
};

struct planned_table {
	struct span_table table;
	const struct span_rule *rule;
	struct gap_map gaps; /* those that could have held its events, or switches */
};

struct span_plan {
	const struct schedule *schedule;
	struct planned_table *tables;
	size_t table_count;
	const struct symbols *symbols; /* NULL unless it has calls */
	uint64_t own_key; /* a hash of what its spans depend on besides the schedule */

	/* By catalog class: whether it has steps, and where they start; the next's follow. */
	bool *wanted;
	uint32_t *first_steps;
	VECTOR(struct plan_step) steps;

	struct arena arena;
	/* Each is made when it is first needed. Those by table own them. */
	_Atomic(struct table_reader *) *readers_by_table, *readers_by_class;
};

/* Of a loaded schedule, and for calls its loaded symbols. Both outlive it; @tables are copied. */
void span_plan_init(struct span_plan *plan, const struct schedule *schedule,
		    const struct symbols *symbols, const struct span_table *tables, size_t count);
void span_plan_deinit(struct span_plan *plan);

/* For span_plan_reader(). */
const struct table_reader *span_plan_make_reader(const struct span_plan *plan, uint32_t class);

/* For the values of the events of catalog class @class. It lasts as long as the plan. */
static inline const struct table_reader *span_plan_reader(const struct span_plan *plan,
							  uint32_t class)
{
	const struct table_reader *reader = plan->readers_by_class[class];
	return likely(reader) ? reader : span_plan_make_reader(plan, class);
}

static inline const struct trace_set *span_plan_trace_set(const struct span_plan *plan)
{
	return plan->schedule->selection->trace_index->trace_set;
}

/* A hash of all that its spans depend on, up to the end of @chapter. */
static inline uint64_t span_plan_key(const struct span_plan *plan, size_t chapter)
{
	return hash_u64(plan->own_key, schedule_chapter_key(plan->schedule, chapter));
}

#endif
