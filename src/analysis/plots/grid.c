#include "plots/grid.h"

static uint64_t *new_cells(const struct grid *grid)
{
	return xcalloc(grid->x.room * grid->y.room, grid->words * sizeof(uint64_t));
}

void grid_init(struct grid *grid, size_t columns, size_t rows, size_t words, size_t sums)
{
	*grid = (struct grid){ { columns, UINT64_MAX }, { rows, UINT64_MAX }, words, sums };
	grid->cells = new_cells(grid);
}

void grid_deinit(struct grid *grid)
{
	free(grid->cells);
}

/* @grid covers the keys of @other, so its bins are no narrower. */
static void add_cells(struct grid *grid, const struct grid *other)
{
	size_t columns = grid_bin_count(&other->x), rows = grid_bin_count(&other->y);
	for (size_t column = 0; column < columns; column++) {
		uint64_t x_bin = (uint64_t)grid_bin_start(&other->x, column) >> grid->x.shift;
		for (size_t row = 0; row < rows; row++) {
			const uint64_t *from = grid_at(other, column, row);
			uint64_t y_bin = (grid_first_bin(&other->y) + row) >>
					 (grid->y.shift - other->y.shift);
			uint64_t *to = grid_slot(grid, x_bin, y_bin);
			for (size_t i = 0; i < grid->words; i++) {
				if (from[i])
					to[i] = i < grid->sums ? to[i] + from[i]
							       : MAX(to[i], from[i]);
			}
		}
	}
}

static void widen_axis(struct grid_axis *axis, uint64_t key)
{
	axis->low = MIN(axis->low, key);
	axis->high = MAX(axis->high, key);
	while ((axis->high >> axis->shift) - grid_first_bin(axis) >= axis->room)
		axis->shift++;
}

void grid_cover(struct grid *grid, uint64_t x, uint64_t y)
{
	struct grid before = *grid;
	widen_axis(&grid->x, x);
	widen_axis(&grid->y, y);
	if (grid->x.shift == before.x.shift && grid->y.shift == before.y.shift)
		return;
	grid->cells = new_cells(grid);
	add_cells(grid, &before);
	grid_deinit(&before);
}

void grid_merge(struct grid *grid, const struct grid *other)
{
	if (grid_is_empty(other))
		return;
	grid_cover(grid, other->x.low, other->y.low);
	grid_cover(grid, other->x.high, other->y.high);
	add_cells(grid, other);
}
