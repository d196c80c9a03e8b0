/*
 * Totals over a plane whose extent is not known beforehand, in a fixed number of cells.
 *
 * Along each axis, a bin is the keys that agree but for their lowest bits. When a key falls
 * outside the bins that there is room for, they double in width. So the cells depend only on the
 * keys that were added, not on their order, nor on how they were split among grids and merged.
 */
#ifndef CTFFS_PLOTS_GRID_H
#define CTFFS_PLOTS_GRID_H

#include "base/util.h"

struct grid_axis {
	size_t room; /* in bins: 1 for an axis that is not used, else a higher power of two */
	uint64_t low, high; /* the least and the greatest key; @low is above if there is none */
	unsigned int shift; /* a key's bin is what is left without so many bits */
};

struct grid {
	struct grid_axis x, y;
	/* A cell is @words words, 0 at first. The first @sums add up, and the rest are maxima. */
	size_t words, sums;
	uint64_t *cells;
};

void grid_init(struct grid *grid, size_t columns, size_t rows, size_t words, size_t sums);
void grid_deinit(struct grid *grid);

static inline bool grid_is_empty(const struct grid *grid)
{
	return grid->x.low > grid->x.high;
}

static inline uint64_t grid_first_bin(const struct grid_axis *axis)
{
	return axis->low >> axis->shift;
}

/* Of a grid that is not empty. */
static inline size_t grid_bin_count(const struct grid_axis *axis)
{
	return (axis->high >> axis->shift) - grid_first_bin(axis) + 1;
}

/* The least key of a bin, where the first that is in use is 0. */
static inline wide_int grid_bin_start(const struct grid_axis *axis, size_t index)
{
	return ((wide_int)grid_first_bin(axis) + index) << axis->shift;
}

/* Bins wrap around, so that none moves when a lower key comes. */
static inline uint64_t *grid_slot(const struct grid *grid, uint64_t x_bin, uint64_t y_bin)
{
	size_t column = x_bin & (grid->x.room - 1), row = y_bin & (grid->y.room - 1);
	return grid->cells + (column * grid->y.room + row) * grid->words;
}

/* Counted from the first bins that are in use. */
static inline const uint64_t *grid_at(const struct grid *grid, size_t column, size_t row)
{
	return grid_slot(grid, grid_first_bin(&grid->x) + column, grid_first_bin(&grid->y) + row);
}

/* Makes room for these keys, without adding anything. */
void grid_cover(struct grid *grid, uint64_t x, uint64_t y);

/* The cell of these keys, for the caller to add to. */
static inline uint64_t *grid_cell(struct grid *grid, uint64_t x, uint64_t y)
{
	/* Time mostly rises, but seldom into another bin. */
	if (x > grid->x.high && (x ^ grid->x.high) >> grid->x.shift == 0)
		grid->x.high = x;
	if (unlikely(x < grid->x.low || x > grid->x.high || y < grid->y.low || y > grid->y.high))
		grid_cover(grid, x, y);
	return grid_slot(grid, x >> grid->x.shift, y >> grid->y.shift);
}

/* Adds @other, which has the same shape. */
void grid_merge(struct grid *grid, const struct grid *other);

/* Times as keys, in the same order. */
static inline uint64_t key_of_time(int64_t time)
{
	return (uint64_t)time ^ UINT64_C(1) << 63;
}

static inline wide_int time_of_key(wide_int key)
{
	return key + INT64_MIN;
}

#endif
