/* Runs any set of trackers over one chapter, which is decoded once for all of them. Thread-safe. */
#ifndef CTFFS_ENGINE_DRIVER_H
#define CTFFS_ENGINE_DRIVER_H

#include "engine/engine.h"
#include "engine/run.h"

struct plan_step {
	uint32_t table; /* in plan.tables */
	const struct bound_meaning *own; /* NULL for its tracker's notice_call() */
};

/* Some tables, and what each class is to which of them. Immutable. */
struct plan {
	struct engine *engine;
	struct span_table **tables;
	size_t table_count;
	uint64_t hash; /* of all that their rows depend on besides the schedule */

	bool *wanted; /* by catalog class: whether it is decoded */
	uint32_t *first_steps; /* by sort_of_class(): where its steps start; the next's follow */
	VECTOR(struct plan_step) steps;
};

/*
 * Of a loaded engine. It prepares the tables, which can be interrupted, and copies the list. It
 * needs plan_deinit() either way.
 */
struct error *plan_init(struct plan *plan, struct engine *engine, struct span_table *const *tables,
			size_t count);
void plan_deinit(struct plan *plan);

/* For a sink that takes events too: those of @classes, or with NULL all, are decoded as well. */
void plan_want(struct plan *plan, const bool *classes);

/* A hash of all that the rows which end in @chapter depend on. */
static inline uint64_t plan_hash(const struct plan *plan, size_t chapter)
{
	return hash_u64(plan->hash, schedule_chapter_hash(plan->engine->schedule, chapter));
}

/*
 * Gives @sink the rows that end in @chapter; a light one gets them table by table. The chapter
 * after the last has the spans that are still open. It first steps through earlier chapters if the
 * checkpoints are missing, and can be interrupted.
 */
struct error *plan_run(const struct plan *plan, size_t chapter, struct span_sink *sink);

struct span_tables {
	VECTOR(struct span_table *) list;
};

DEFINE_VECTOR_DEINIT(span_tables, list);

#endif
