/* What plots of rows have in common: one pass over the rows, the heading, and the axes. */
#ifndef CTFFS_PLOTS_ROW_PLOT_H
#define CTFFS_PLOTS_ROW_PLOT_H

#include "plots/figure.h"
#include "plots/grid.h"
#include "plots/plot.h"

#define NO_COLUMN SIZE_MAX

size_t find_row_column(const struct row_source *rows, const char *name);

/* How a plot adds up rows. The result must not depend on their order. */
struct totals_ops {
	/* Totals of no rows, like those that embed @model. */
	struct row_sink *(*create)(const struct row_sink *model);
	/* Adds @part to @whole, and destroys it. */
	void (*merge)(struct row_sink *whole, struct row_sink *part);
};

/* Gives all rows to @whole, or to the totals of another worker, which it then merges. */
struct error *add_up_rows(const struct row_source *rows, const struct totals_ops *ops,
			  struct row_sink *whole);

struct row_plot {
	struct figure figure;
	const struct plot_subject *subject;
	struct loss_marks losses;
	int top; /* of the first panel */
};

void row_plot_init(struct row_plot *plot, const struct plot_subject *subject);
void row_plot_deinit(struct row_plot *plot);

/*
 * Chooses a time axis for the rows in @grid, which then covers it unless it is empty or NULL. Draws
 * the heading: the path, @summary, @caption if there is a time axis, and any losses.
 */
struct error *row_plot_begin(struct row_plot *plot, struct grid *grid, const char *summary,
			     const char *caption);

/* Draws the time axis below the panels, unless there is none. */
void row_plot_end_panels(struct row_plot *plot);

/* The pixel for the middle of a column of @grid, counted from the figure's left edge. */
int row_plot_x(const struct row_plot *plot, const struct grid *grid, size_t column);

/* A line across the panel at @y, with @label to its left. */
void row_plot_level(struct row_plot *plot, int y, const char *label);

/* The least of 1, 2 or 5 times a power of ten that is no less than @length. */
long double round_up_step(long double length);

#endif
