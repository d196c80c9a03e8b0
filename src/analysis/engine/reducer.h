/*
 * A reducer adds up rows, or events. Each chapter's go into a sum of their own, on any thread,
 * which is saved as bytes; those are then merged in the order of the chapters. Memory keeps each
 * chapter's, so a trace that has grown or a window that has moved adds up only what is new, and the
 * index keeps the whole.
 */
#ifndef CTFFS_ENGINE_REDUCER_H
#define CTFFS_ENGINE_REDUCER_H

#include "engine/driver.h"

struct reduction;

/* A reducer's own sum begins with one, and is otherwise zeroed at first. */
struct sum {
	const struct reduction *reduction;
	struct error *error; /* a reducer may set it, as past a limit */
};

enum reach {
	ROWS_THAT_END, /* in the window. Half a pair counts where it turns out to be one */
	ROWS_THAT_OVERLAP, /* it, wherever they end, if they do. The reducer clips them */
};

struct reducer {
	const char *name;
	uint32_t version; /* raise it whenever the same rows would be saved as other bytes */
	size_t size; /* of a sum */
	enum reach reach;
	/* Each of these two is optional. The rows have every outcome, and come in no order. */
	void (*add_row)(struct sum *sum, const struct span_row *row);
	/* For the chapters of the window. The reducer picks what is in its scope. */
	void (*add_chapter)(struct sum *sum, const struct attribution *chapter);
	/* A whole is saved too, after the merging, and must stay as it is. */
	void (*save)(struct sum *sum, struct buffer *out);
	void (*merge)(struct sum *sum, struct varint_reader in);
	void (*deinit)(struct sum *sum);
};

struct reduction {
	const struct reducer *reducer;
	const struct plan *plan; /* it may have no tables; see also plan_want() */
	const struct row_scope *scope;
	const void *settings;
	uint64_t settings_hash;
};

/*
 * Fills @ret, which is a zeroed sum of the reducer's, and needs its deinit() either way. It runs on
 * all workers, and can be interrupted.
 */
struct error *reduce(const struct reduction *reduction, struct sum *ret);

static inline const struct schedule *sum_schedule(const struct sum *sum)
{
	return sum->reduction->plan->engine->schedule;
}

/* How much of the time from the key @from to @until lies in the window. */
static inline int64_t sum_clip(const struct sum *sum, int64_t from, int64_t until)
{
	const struct row_scope *scope = sum->reduction->scope;
	wide_int length = MIN(until, (wide_int)scope->until + 1) - MAX(from, scope->from);
	return (int64_t)MIN(MAX(length, 0), INT64_MAX);
}

#endif
