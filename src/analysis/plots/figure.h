/*
 * A picture of something over time, drawn from the top down: lines of text, then panels that share
 * one time axis. Names go to the left of a panel, and figures to its right.
 */
#ifndef CTFFS_PLOTS_FIGURE_H
#define CTFFS_PLOTS_FIGURE_H

#include "format/number.h"
#include "plots/svg.h"
#include "plots/wording.h"

/* In pixels. */
enum {
	WIDTH = 1280,
	MARGIN = 20,
	PLOT_LEFT = 210,
	PLOT_WIDTH = 900,
	PLOT_RIGHT = PLOT_LEFT + PLOT_WIDTH,
	GAP = 8,
	LINE = 16,
	LABEL_HEIGHT = 13,
	CHARACTER_WIDTH = 7,
	LOSS_BAR_HEIGHT = 3,
};

/* The classes s1 to s6 fill with ever darker blue. */
#define SHADES 6

struct figure {
	struct arena arena; /* for its text */
	struct buffer body;
	int y; /* where the next part goes */
	const struct selection *selection;

	bool timed; /* whether there is a time axis */
	int64_t from, until; /* its ends, both included */
};

void figure_init(struct figure *figure, const struct selection *selection);
void figure_deinit(struct figure *figure);

/* Appends the document. @style has rules beyond the common ones, or is empty. */
void figure_write(const struct figure *figure, const char *style, struct buffer *out);

void figure_line(struct figure *figure, const char *class, const char *text);

/* The time axis */

/*
 * The selection's window is shown whole, as far as the trace goes. On a side where it is open, the
 * axis ends at @first or @last, or with the trace if that is TIME_NONE.
 */
struct error *figure_choose_range(struct figure *figure, int64_t first, int64_t last);

/* In nanoseconds. */
double figure_length(const struct figure *figure);

/* From 0 to PLOT_WIDTH - 1. */
int figure_pixel(const struct figure *figure, wide_int time);

/* A note that begins with @text, and says what time counts from. */
void figure_caption(struct figure *figure, const char *text);

/* Labels above and below the panels from @top to here, lines across them, and a window of @path. */
void figure_time_axis(struct figure *figure, int top, const char *path);

/* 1, 2, 5, 10, 20... */
static inline uint64_t round_step(unsigned int index)
{
	return (uint64_t[]){ 1, 2, 5 }[index % 3] * powers_of_ten[index / 3];
}

/* Panels. Each function draws at figure.y, and leaves that as it is. */

/* By pixel: whether something was lost there. */
struct loss_marks {
	bool at[PLOT_WIDTH];
};

void figure_mark_loss(const struct figure *figure, const struct loss *loss,
		      struct loss_marks *marks);
void figure_draw_losses(struct figure *figure, const struct loss_marks *marks, const char *class,
			int height);

/* Its background, with its losses. */
void figure_panel(struct figure *figure, const struct loss_marks *marks, int height);

/* Fills a panel from its bottom up to @levels, which has a height for each pixel. */
void figure_area(struct figure *figure, const char *class, const int *levels, int height);

/* Lines for a heading: @totals, which lie @where and are in the file @list, and what is unknown. */
void figure_warn_of_losses(struct figure *figure, const struct loss_totals *totals,
			   const char *where, const char *list);

#endif
