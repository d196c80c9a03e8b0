/*
 * spans/TABLE.svg: a heat map of durations over time, and beside it their histogram. Both have one
 * logarithmic axis, which fits the durations however close together or far apart they are.
 */
#include <math.h>

#include "base/histogram.h"
#include "plots/row_plot.h"

enum {
	/* A cell takes at most 12 bytes, so these come to 768 KiB. */
	TIME_BINS = 512,
	LEVEL_BINS = 128,
	/* Up to so many spans are dots, which are easier to see than cells. */
	FEW_SPANS = 2000,
};

/* In pixels. */
enum {
	HEIGHT = 384,
	LEVEL_PITCH = 36,
	BARS_LEFT = PLOT_RIGHT + GAP,
	BARS_WIDTH = WIDTH - MARGIN - BARS_LEFT,
};

/* What a cell is drawn as. The lightest shades would hide a span that is alone. */
enum { LIGHTEST = 3, DOUBTFUL = SHADES + 1, INK_COUNT };

static const char style[] =
	".i3{stroke:#66a3d2}.i4{stroke:#3a7dbb}.i5{stroke:#1c5699}.i6{stroke:#0a2f63}"
	".i7{stroke:#f09000}\n"
	".dots{stroke-width:6;stroke-linecap:round;shape-rendering:auto}\n"
	".doubt{fill:#f09000}.rank{fill:#111;opacity:.7}\n";

/* The words of a cell. */
enum { CELL_SURE, CELL_DOUBTFUL, CELL_WORDS };

struct duration_columns {
	size_t time, duration, doubtful;
	bool is_open; /* so they have no end to be drawn at */
};

struct duration_totals {
	struct row_sink sink;
	struct duration_columns columns;
	struct grid grid; /* by time and level */
	struct histogram sure;
	uint64_t doubtful;
};

/* Adding up */

/* A level is the logarithm of a duration, in fixed point. That of 0 is 0. */
#define OCTAVE 0x1p40

static uint64_t level_of(double duration)
{
	return (uint64_t)(log2(duration + 1) * OCTAVE);
}

static double duration_at(uint64_t level)
{
	return exp2((double)level / OCTAVE) - 1;
}

static bool take_row(struct row_sink *sink, const struct datum *row)
{
	struct duration_totals *totals = CONTAINER_OF(sink, struct duration_totals, sink);
	const struct duration_columns *columns = &totals->columns;
	int64_t duration = (int64_t)MIN(datum_integer(&row[columns->duration]), INT64_MAX);
	int64_t at =
		saturating_add((int64_t)row[columns->time].number, columns->is_open ? 0 : duration);
	bool doubtful = columns->doubtful != NO_COLUMN && row[columns->doubtful].number;
	duration = MAX(duration, 0);
	grid_cell(&totals->grid, key_of_time(at), level_of((double)duration))[doubtful]++;
	if (doubtful)
		totals->doubtful++;
	else
		histogram_add(&totals->sure, duration);
	return true;
}

static void duration_totals_init(struct duration_totals *totals, struct duration_columns columns)
{
	*totals = (struct duration_totals){ .sink.take = take_row, .columns = columns };
	grid_init(&totals->grid, TIME_BINS, LEVEL_BINS, CELL_WORDS, CELL_WORDS);
}

static void duration_totals_deinit(struct duration_totals *totals)
{
	grid_deinit(&totals->grid);
	histogram_deinit(&totals->sure);
}

static struct row_sink *create_totals(const struct row_sink *model)
{
	struct duration_totals *totals = xmalloc(sizeof(*totals));
	duration_totals_init(totals, CONTAINER_OF(model, struct duration_totals, sink)->columns);
	return &totals->sink;
}

static void merge_totals(struct row_sink *whole, struct row_sink *part)
{
	struct duration_totals *to = CONTAINER_OF(whole, struct duration_totals, sink);
	struct duration_totals *from = CONTAINER_OF(part, struct duration_totals, sink);
	grid_merge(&to->grid, &from->grid);
	to->doubtful += from->doubtful;
	AUTO_BUFFER saved = { 0 };
	histogram_save(&from->sure, &saved);
	struct varint_reader in = varint_reader(saved.data, saved.length);
	histogram_merge(&to->sure, &in);
	duration_totals_deinit(from);
	free(from);
}

/* The axis of durations */

/* Leaves room above and below. Equal durations get an octave on each side. */
static void pad_levels(struct grid *grid)
{
	uint64_t low = grid->y.low, high = grid->y.high;
	uint64_t margin = low < high ? (high - low) / 25 : (uint64_t)OCTAVE;
	grid_cover(grid, grid->x.low, low - MIN(low, margin));
	grid_cover(grid, grid->x.low, high + margin);
}

static int y_of(const struct row_plot *plot, const struct grid *grid, wide_int level)
{
	double height = (double)(level - grid->y.low) / (double)MAX(grid->y.high - grid->y.low, 1);
	return plot->top + HEIGHT - (int)lround(MIN(MAX(height, 0), 1) * HEIGHT);
}

static int y_of_row(const struct row_plot *plot, const struct grid *grid, size_t row)
{
	return y_of(plot, grid, grid_bin_start(&grid->y, row));
}

static void draw_level(struct row_plot *plot, const struct grid *grid, uint64_t duration)
{
	uint64_t level = level_of((double)duration);
	if (level >= grid->y.low && level <= grid->y.high)
		row_plot_level(plot, y_of(plot, grid, level),
			       word_time(&plot->figure.arena, duration, duration));
}

/* Even steps where the durations are close together; else 1, 2 and 5, or only powers of ten. */
static void draw_levels(struct row_plot *plot, const struct grid *grid)
{
	enum { ROUND_STEPS = 3 * 19 };
	double low = duration_at(grid->y.low), high = MIN(duration_at(grid->y.high), 0x1p63);
	double decades = log10((high + 1) / (low + 1));
	if (decades < 1) {
		uint64_t step =
			(uint64_t)round_up_step(MAX((high - low) * LEVEL_PITCH / HEIGHT, 1));
		for (uint64_t i = (uint64_t)low / step; i <= (uint64_t)high / step; i++)
			draw_level(plot, grid, i * step);
		return;
	}
	draw_level(plot, grid, 0);
	for (unsigned int i = 0; i < ROUND_STEPS;
	     i += HEIGHT / decades < 2.5 * LEVEL_PITCH ? 3 : 1) {
		/* 1ns is only an octave above 0. */
		if (i || grid->y.low || HEIGHT / decades > LEVEL_PITCH)
			draw_level(plot, grid, round_step(i));
	}
}

/* The heat map */

static uint64_t busiest_cell(const struct grid *grid)
{
	uint64_t most = 0;
	for (size_t column = 0; column < grid_bin_count(&grid->x); column++) {
		for (size_t row = 0; row < grid_bin_count(&grid->y); row++)
			most = MAX(most, grid_at(grid, column, row)[CELL_SURE]);
	}
	return most;
}

/* 0 for none. */
static int ink_of(const uint64_t *cell, uint64_t most)
{
	if (cell[CELL_DOUBTFUL] >= cell[CELL_SURE])
		return cell[CELL_DOUBTFUL] ? DOUBTFUL : 0;
	if (cell[CELL_SURE] == 1)
		return most == 1 ? LIGHTEST + 1 : LIGHTEST;
	return LIGHTEST +
	       (int)ceil((SHADES - LIGHTEST) * (log((double)cell[CELL_SURE]) / log((double)most)));
}

/* Each cell is a stroke up its column, or a dot. */
static void draw_cells(struct row_plot *plot, const struct grid *grid, uint64_t most, bool as_dots)
{
	struct buffer paths[INK_COUNT] = { 0 };
	size_t columns = grid_bin_count(&grid->x), rows = grid_bin_count(&grid->y);
	for (size_t column = 0; column < columns; column++) {
		int x = row_plot_x(plot, grid, column);
		for (size_t row = 0, end; row < rows; row = end) {
			int ink = ink_of(grid_at(grid, column, row), most);
			for (end = row + 1; !as_dots && end < rows &&
					    ink_of(grid_at(grid, column, end), most) == ink;)
				end++;
			if (!ink)
				continue;
			int bottom = y_of_row(plot, grid, row), top = y_of_row(plot, grid, end);
			if (as_dots)
				buffer_printf(&paths[ink], "M%d %dh0", x, (top + bottom) / 2);
			else
				buffer_printf(&paths[ink], "M%d %dv%d", x, top,
					      MAX(bottom - top, 2));
		}
	}
	struct buffer *out = &plot->figure.body;
	buffer_printf(out, "<g stroke-width='%d'>\n",
		      (int)MIN(PLOT_WIDTH / MAX(columns, 1) + 1, 5));
	for (int ink = 0; ink < INK_COUNT; ink++) {
		svg_path(out,
			 arena_printf(&plot->figure.arena, "i%d%s", ink, as_dots ? " dots" : ""),
			 &paths[ink]);
		buffer_deinit(&paths[ink]);
	}
	svg_close_group(out);
}

/* Below the time axis. */
static void draw_key(struct figure *figure, uint64_t most, bool has_doubt)
{
	struct buffer *out = &figure->body;
	int x = PLOT_LEFT, y = figure->y += LINE + 2;
	if (most > 1) {
		svg_text(out, "note", x, y, "1");
		x += LINE - 4;
		for (int shade = LIGHTEST; shade <= SHADES; shade++, x += LINE)
			svg_rect(out, arena_printf(&figure->arena, "s%d", shade), x, y - 9, LINE,
				 10);
		const char *label = arena_printf(&figure->arena, "%s spans in one spot",
						 word_count(&figure->arena, most));
		svg_text(out, "note", x + 4, y, label);
		x += (int)strlen(label) * CHARACTER_WIDTH + 2 * LINE;
	}
	if (has_doubt) {
		svg_rect(out, "doubt", x, y - 9, LINE, 10);
		svg_text(out, "note", x + LINE + 4, y, "doubtful");
	}
}

/* The histogram */

/* Of the grid's rows from @first to before @end. */
static uint64_t count_in_rows(const struct grid *grid, size_t first, size_t end, size_t word)
{
	uint64_t count = 0;
	for (size_t column = 0; column < grid_bin_count(&grid->x); column++) {
		for (size_t row = first; row < MIN(end, grid_bin_count(&grid->y)); row++)
			count += grid_at(grid, column, row)[word];
	}
	return count;
}

/* Few spans get thicker bars, or most bars would be of one span. */
static void draw_bars(struct row_plot *plot, const struct grid *grid, uint64_t spans)
{
	struct figure *figure = &plot->figure;
	uint64_t bars[LEVEL_BINS][CELL_WORDS], longest = 0;
	size_t rows = grid_bin_count(&grid->y), step = spans > FEW_SPANS	? 1
						       : spans > FEW_SPANS / 10 ? 2
										: 4;
	for (size_t row = 0; row < rows; row += step) {
		for (size_t i = 0; i < CELL_WORDS; i++)
			bars[row][i] = count_in_rows(grid, row, row + step, i);
		longest = MAX(longest, bars[row][CELL_SURE] + bars[row][CELL_DOUBTFUL]);
	}
	svg_rect(&figure->body, "row", BARS_LEFT, plot->top, BARS_WIDTH, HEIGHT);
	for (size_t row = 0; row < rows; row += step) {
		int top = y_of_row(plot, grid, row + step), x = BARS_LEFT;
		for (size_t i = 0; i < CELL_WORDS; i++) {
			int width = (int)ceil((double)bars[row][i] / (double)longest * BARS_WIDTH);
			if (width)
				svg_rect(&figure->body, i == CELL_SURE ? "rate" : "doubt", x, top,
					 width, MAX(y_of_row(plot, grid, row) - top, 2));
			x += width;
		}
	}
	svg_text(&figure->body, "note end", BARS_LEFT + BARS_WIDTH, plot->top - GAP, "histogram");
	svg_text(&figure->body, "note end", BARS_LEFT + BARS_WIDTH, plot->top + HEIGHT + LINE,
		 arena_printf(&figure->arena, "longest bar: %s",
			      word_rounded(&figure->arena, (double)longest)));
}

/* Percentiles */

/* Whether 1% of a duration is more than a cell, and so would show. */
static bool is_narrow(const struct grid *grid)
{
	return grid->y.high - grid->y.low <= (uint64_t)OCTAVE / 2;
}

static const char *word_length(struct arena *arena, const struct grid *grid, uint64_t ns)
{
	return is_narrow(grid) ? word_time(arena, ns, ns) : word_duration(arena, ns);
}

/* The histogram's, unless the grid knows better. */
static uint64_t percentile_of(struct duration_totals *totals, unsigned int percent)
{
	const struct grid *grid = &totals->grid;
	double value = (double)histogram_percentile(&totals->sure, percent);
	if (!is_narrow(grid))
		return (uint64_t)value;
	uint64_t rank = (uint64_t)(((wide_int)totals->sure.count * percent + 99) / 100);
	size_t row =
		PARTITION_POINT(i, 0, LEVEL_BINS, count_in_rows(grid, 0, i + 1, CELL_SURE) < rank);
	value = MAX(value, duration_at((uint64_t)grid_bin_start(&grid->y, row)));
	return (uint64_t)round(
		MIN(value, duration_at((uint64_t)grid_bin_start(&grid->y, row + 1))));
}

static const char *word_percentile(struct arena *arena, struct duration_totals *totals,
				   unsigned int percent)
{
	return arena_printf(arena, "p%u %s", percent,
			    word_length(arena, &totals->grid, percentile_of(totals, percent)));
}

/* p99 is named above its line and p50 below, since the two may coincide. */
static void draw_percentile(struct row_plot *plot, struct duration_totals *totals,
			    unsigned int percent)
{
	enum { LENGTH = 14 * CHARACTER_WIDTH };
	struct buffer *out = &plot->figure.body;
	int y = y_of(plot, &totals->grid, level_of((double)percentile_of(totals, percent)));
	svg_rect(out, "rank", MARGIN, y, LENGTH, 1);
	svg_rect(out, "rank", PLOT_LEFT, y, WIDTH - MARGIN - PLOT_LEFT, 1);
	svg_text(out, "bold", MARGIN, percent > 50 ? y - 4 : y + LABEL_HEIGHT,
		 word_percentile(&plot->figure.arena, totals, percent));
}

static const char *summarise(struct arena *arena, struct duration_totals *totals)
{
	const struct histogram *sure = &totals->sure;
	const char *doubtful = word_count_of(arena, totals->doubtful, "doubtful span");
	if (!sure->count)
		return totals->doubtful
			       ? arena_printf(arena, "Only %s, so no percentiles", doubtful)
			       : "No spans";
	const char *text = word_count_of(arena, sure->count, "span");
	const char *longest = word_length(arena, &totals->grid, (uint64_t)sure->max);
	if (sure->min == sure->max)
		text = arena_printf(arena, "%s of %s", text, longest);
	else
		text = arena_printf(arena, "%s: shortest %s, %s, %s, longest %s", text,
				    word_length(arena, &totals->grid, (uint64_t)sure->min),
				    word_percentile(arena, totals, 50),
				    word_percentile(arena, totals, 99), longest);
	return totals->doubtful ? arena_printf(arena, "%s. Not among these: %s", text, doubtful)
				: text;
}

static void draw_spans(struct row_plot *plot, struct duration_totals *totals)
{
	const struct grid *grid = &totals->grid;
	uint64_t most = busiest_cell(grid), spans = totals->sure.count + totals->doubtful;
	draw_levels(plot, grid);
	draw_bars(plot, grid, spans);
	/* Cells would hide the lines of the percentiles, and those would hide a dot. */
	if (spans > FEW_SPANS)
		draw_cells(plot, grid, most, false);
	if (totals->sure.count) {
		draw_percentile(plot, totals, 50);
		draw_percentile(plot, totals, 99);
	}
	if (spans <= FEW_SPANS)
		draw_cells(plot, grid, most, true);
	draw_key(&plot->figure, most, totals->doubtful);
}

static struct error *plot_spans(const struct plot_subject *subject, bool is_open,
				struct buffer *out)
{
	static const struct totals_ops ops = { create_totals, merge_totals };
	const struct row_source *rows = subject->rows;
	AUTO(duration_totals) totals;
	duration_totals_init(
		&totals, (struct duration_columns){ find_row_column(rows, "time_ns"),
						    find_row_column(rows, "duration_ns"),
						    find_row_column(rows, "doubtful"), is_open });
	TRY(add_up_rows(rows, &ops, &totals.sink));

	struct grid *grid = &totals.grid;
	if (!grid_is_empty(grid))
		pad_levels(grid);
	AUTO(row_plot) plot;
	row_plot_init(&plot, subject);
	TRY(row_plot_begin(&plot, grid, summarise(&plot.figure.arena, &totals),
			   is_open ? "How long each span has been open, on a logarithmic scale, at "
				     "the time when it began."
				   : "The duration of each span, on a logarithmic scale, at the "
				     "time when it ends."));
	if (plot.figure.timed) {
		figure_panel(&plot.figure, &plot.losses, grid_is_empty(grid) ? HEIGHT / 4 : HEIGHT);
		plot.figure.y += grid_is_empty(grid) ? HEIGHT / 4 : HEIGHT;
	}
	row_plot_end_panels(&plot);
	if (!grid_is_empty(grid))
		draw_spans(&plot, &totals);
	figure_write(&plot.figure, style, out);
	return NULL;
}

struct error *plot_durations(const struct plot_subject *subject, struct buffer *out)
{
	return plot_spans(subject, false, out);
}

struct error *plot_open_spans(const struct plot_subject *subject, struct buffer *out)
{
	return plot_spans(subject, true, out);
}
