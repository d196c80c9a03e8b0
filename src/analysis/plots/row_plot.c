#include "plots/row_plot.h"

#include <math.h>

#include "base/interrupt.h"

/* Rows that take less than this part of the trace's time get an axis of their own. */
#define LEAST_SHARE 0.25

#define MOST_PATH_CHARACTERS 110

size_t find_row_column(const struct row_source *rows, const char *name)
{
	for (size_t i = 0; i < rows->column_count; i++) {
		if (streq(rows->columns[i].name, name))
			return i;
	}
	return NO_COLUMN;
}

/* The pass */

struct pass {
	const struct row_source *rows;
	const struct totals_ops *ops;
	const struct row_sink *model;
	pthread_mutex_t mutex;
	VECTOR(struct row_sink *) idle; /* so there are no more than workers */
};

static struct row_sink *take_totals(struct pass *pass)
{
	SCOPED_LOCK(&pass->mutex);
	return pass->idle.count ? pass->idle.items[--pass->idle.count]
				: pass->ops->create(pass->model);
}

static struct error *add_up_part(void *arg, size_t part)
{
	struct pass *pass = arg;
	struct row_sink *totals = take_totals(pass);
	struct error *err = pass->rows->ops->produce(pass->rows, part, totals);
	SCOPED_LOCK(&pass->mutex);
	vector_push(&pass->idle, totals);
	return err;
}

struct error *add_up_rows(const struct row_source *rows, const struct totals_ops *ops,
			  struct row_sink *whole)
{
	struct pass pass = { rows, ops, whole, PTHREAD_MUTEX_INITIALIZER };
	vector_push(&pass.idle, whole);
	struct error *err =
		pool_for(rows->trace_index->context->pool, rows->part_count, add_up_part, &pass);
	vector_for_each(totals, &pass.idle) {
		if (*totals != whole)
			ops->merge(whole, *totals);
	}
	free(pass.idle.items);
	return err;
}

/* The figure */

void row_plot_init(struct row_plot *plot, const struct plot_subject *subject)
{
	*plot = (struct row_plot){ .subject = subject };
	figure_init(&plot->figure, subject->selection);
}

void row_plot_deinit(struct row_plot *plot)
{
	figure_deinit(&plot->figure);
}

/* The window or the whole trace where that will do, so that the plots of one directory line up. */
static struct error *choose_range(struct figure *figure, struct grid *grid)
{
	TRY(figure_choose_range(figure, TIME_NONE, TIME_NONE));
	if (!grid || grid_is_empty(grid))
		return NULL;
	int64_t first = (int64_t)time_of_key(grid->x.low),
		last = (int64_t)time_of_key(grid->x.high);
	double length = (double)(grid->x.high - grid->x.low);
	if (!figure->timed) {
		figure->from = first;
		figure->until = last;
	} else if (first < last && length < LEAST_SHARE * figure_length(figure)) {
		int64_t margin = (int64_t)(length / 50);
		TRY(figure_choose_range(figure, MAX(saturating_add(first, -margin), figure->from),
					MIN(saturating_add(last, margin), figure->until)));
	}
	figure->timed = true;
	figure->from = MIN(figure->from, first);
	figure->until = MAX(figure->until, last);
	grid_cover(grid, key_of_time(figure->from), grid->y.low);
	grid_cover(grid, key_of_time(figure->until), grid->y.low);
	return NULL;
}

static struct error *find_losses(struct row_plot *plot)
{
	struct figure *figure = &plot->figure;
	AUTO(losses) losses = { 0 };
	TRY(losses_find(plot->subject->selection, &losses));
	struct loss_totals totals = { 0 };
	vector_for_each(loss, &losses.list) {
		if (figure->timed && (loss->until < figure->from || loss->from > figure->until))
			continue;
		loss_totals_add(&totals, loss);
		figure_mark_loss(figure, loss, &plot->losses);
	}
	figure_warn_of_losses(figure, &totals, " in or near this time", "info/lost.csv");
	return NULL;
}

struct error *row_plot_begin(struct row_plot *plot, struct grid *grid, const char *summary,
			     const char *caption)
{
	struct figure *figure = &plot->figure;
	TRY(choose_range(figure, grid));
	figure_line(figure, "head",
		    word_fitted(&figure->arena, plot->subject->path, MOST_PATH_CHARACTERS));
	figure->y += 2;
	figure_line(figure, "bold", summary);
	if (figure->timed)
		figure_caption(figure, caption);
	TRY(find_losses(plot));
	plot->top = figure->y += figure->timed ? 2 * LINE + GAP : 0;
	return NULL;
}

void row_plot_end_panels(struct row_plot *plot)
{
	/* The window that it suggests takes the place of a wider one. */
	const char *path = plot->subject->path, *window = skip_prefix(path, "time/");
	path = word_fitted(&plot->figure.arena, window ? strchr(window, '/') + 1 : path,
			   MOST_PATH_CHARACTERS);
	if (plot->figure.timed)
		figure_time_axis(&plot->figure, plot->top, path);
}

int row_plot_x(const struct row_plot *plot, const struct grid *grid, size_t column)
{
	wide_int twice = grid_bin_start(&grid->x, column) + grid_bin_start(&grid->x, column + 1);
	return PLOT_LEFT + figure_pixel(&plot->figure, time_of_key(twice / 2));
}

void row_plot_level(struct row_plot *plot, int y, const char *label)
{
	svg_rect(&plot->figure.body, "grid", PLOT_LEFT - 4, y, PLOT_WIDTH + 4, 1);
	svg_text(&plot->figure.body, "note end", PLOT_LEFT - GAP, y + 4, label);
}

long double round_up_step(long double length)
{
	long double power = powl(10, floorl(log10l(length)));
	unsigned int index = 0;
	while (round_step(index) * power < length)
		index++;
	return round_step(index) * power;
}
