/* The sums behind profile/cpus and its plot. */
#ifndef CTFFS_ANALYSES_CPU_PROFILE_H
#define CTFFS_ANALYSES_CPU_PROFILE_H

#include "analyses/cpu_time.h"

#define MOST_THREADS_APART 6

/* How finely time is added up. It has no padding. */
struct load_layout {
	int64_t from;
	uint64_t length;
	uint32_t columns; /* that share the length evenly */
	uint32_t threads[MOST_THREADS_APART]; /* whose busy time is kept apart, up to THREAD_NONE */
	uint32_t padding;
};

struct load_cell {
	uint32_t trace, cpu; /* a number, or CPU_NONE */
	uint32_t column;
	uint32_t use; /* an enum cpu_use. What no other use accounts for is unknown too */
	uint32_t thread; /* THREAD_NONE unless it is kept apart */
	uint64_t ns;
};

/* By trace and CPU. Each CPU has at least one. */
struct load_cells {
	VECTOR(struct load_cell) list;
};

DEFINE_VECTOR_DEINIT(load_cells, list);

static inline bool is_same_cpu(const struct load_cell *a, const struct load_cell *b)
{
	return a->trace == b->trace && a->cpu == b->cpu;
}

/* Where a column begins, from layout->from. */
static inline uint64_t load_column_start(const struct load_layout *layout, uint32_t column)
{
	return (uint64_t)(((wide_int)layout->length * column + layout->columns - 1) /
			  layout->columns);
}

/* Fills layout->threads with those that ran longest. It can be interrupted. */
struct error *cpu_load_choose_threads(struct engine *engine, const struct row_scope *scope,
				      struct load_layout *layout);

/* @layout lies within the window of @scope. It can be interrupted. */
struct error *cpu_load_find(struct engine *engine, const struct row_scope *scope,
			    const struct load_layout *layout, struct load_cells *ret);

#endif
