/*
 * info/overview.svg. From the top: a headline, the rate of all events, a row for each stream, and
 * the busiest classes and streams. A few streams get a chart each; many get a strip of shades.
 */
#include <math.h>

#include "plots/figure.h"
#include "report/density.h"
#include "report/report.h"
#include "report/statistics.h"

/* In pixels. */
enum {
	TOTAL_HEIGHT = 100,
	CHARTS_HEIGHT = 480,
	STRIPS_HEIGHT = 1000,
	IDLE_PITCH = 18,
};

enum {
	MOST_CHARTS = 24,
	CHART_BINS = PLOT_WIDTH / 2,
	STRIP_BINS = PLOT_WIDTH / 5,
	RANKED = 10,
};

struct picture {
	struct statistics *stats;
	struct figure *figure;
	struct arena *arena;

	struct density density;
	size_t row_count;
	/* By row. One more row has them all. */
	struct loss_marks *lost;
	double peak; /* the most events in any row's bin */
	double least; /* and the fewest, other than none */
};

static int pixel_of_bin(const struct picture *picture, size_t bin)
{
	return (int)(bin * PLOT_WIDTH / picture->density.bin_count);
}

static const char *word_rate(const struct picture *picture, double events_in_bin)
{
	double seconds =
		figure_length(picture->figure) / (double)picture->density.bin_count / NS_PER_S;
	return arena_printf(picture->arena, "%s/s",
			    word_rounded(picture->arena, events_in_bin / seconds));
}

/* Rows */

static const double *bins_of(const struct picture *picture, size_t row)
{
	return picture->density.events + row * picture->density.bin_count;
}

static double peak_of(const struct picture *picture, size_t row)
{
	double peak = 0;
	for (size_t bin = 0; bin < picture->density.bin_count; bin++)
		peak = MAX(peak, bins_of(picture, row)[bin]);
	return peak;
}

static void mark_losses(struct picture *picture)
{
	vector_for_each(loss, &picture->stats->losses.list) {
		size_t row = loss->stream / picture->density.streams_per_row;
		figure_mark_loss(picture->figure, loss, &picture->lost[row]);
		figure_mark_loss(picture->figure, loss, &picture->lost[picture->row_count]);
	}
}

/* Fills the rows, and one after them with their sum. */
static struct error *fill_rows(struct picture *picture)
{
	struct density *density = &picture->density;
	*density = (struct density){ picture->figure->from, picture->figure->until };
	size_t streams = picture->stats->selection->stream_count;
	size_t bins = streams > MOST_CHARTS ? STRIP_BINS : CHART_BINS;
	density->bin_count = bins = (size_t)MIN((double)bins, figure_length(picture->figure));
	density->streams_per_row = (streams - 1) / STRIPS_HEIGHT + 1;
	size_t rows = picture->row_count = (streams - 1) / density->streams_per_row + 1;
	density->events = ARENA_NEW(picture->arena, double, (rows + 1) * bins);
	picture->lost = ARENA_NEW(picture->arena, struct loss_marks, rows + 1);
	TRY(density_fill(density, picture->stats->selection));
	picture->least = INFINITY;
	for (size_t i = 0; i < rows * bins; i++) {
		double events = density->events[i];
		density->events[rows * bins + i % bins] += events;
		picture->peak = MAX(picture->peak, events);
		if (events > 0)
			picture->least = MIN(picture->least, MAX(events, 1));
	}
	mark_losses(picture);
	return NULL;
}

/* Scaled to the row's own peak. A bin with any event shows. */
static void draw_chart(struct picture *picture, size_t row, int height)
{
	double peak = peak_of(picture, row);
	figure_panel(picture->figure, &picture->lost[row], height);
	if (peak <= 0)
		return;
	int levels[PLOT_WIDTH] = { 0 };
	for (size_t bin = 0; bin < picture->density.bin_count; bin++) {
		int level = (int)ceil(bins_of(picture, row)[bin] / peak *
				      (height - LOSS_BAR_HEIGHT - 1));
		for (int x = pixel_of_bin(picture, bin); x < pixel_of_bin(picture, bin + 1); x++)
			levels[x] = level;
	}
	figure_area(picture->figure, "rate", levels, height);
}

/* On one logarithmic scale for all rows; 0 is no events. */
static int shade_of(const struct picture *picture, double events)
{
	if (events <= 0)
		return 0;
	if (events >= picture->peak)
		return SHADES;
	if (events <= picture->least)
		return 1;
	return 1 + (int)((SHADES - 1) * log(events / picture->least) /
				 log(picture->peak / picture->least) +
			 0.5);
}

static void draw_strip(struct picture *picture, size_t row, int height)
{
	size_t bins = picture->density.bin_count;
	int shades[STRIP_BINS];
	for (size_t bin = 0; bin < bins; bin++)
		shades[bin] = shade_of(picture, bins_of(picture, row)[bin]);
	struct buffer paths[SHADES + 1] = { 0 };
	for (size_t bin = 0, end; bin < bins; bin = end) {
		for (end = bin; end < bins && shades[end] == shades[bin];)
			end++;
		int x = pixel_of_bin(picture, bin), width = pixel_of_bin(picture, end) - x;
		buffer_printf(&paths[shades[bin]], "M%d %dh%dv%dh-%dz", PLOT_LEFT + x,
			      picture->figure->y, width, height, width);
	}
	svg_rect(&picture->figure->body, "row", PLOT_LEFT, picture->figure->y, PLOT_WIDTH, height);
	for (int shade = 0; shade <= SHADES; shade++) {
		if (shade)
			svg_path(&picture->figure->body, arena_printf(picture->arena, "s%d", shade),
				 &paths[shade]);
		buffer_deinit(&paths[shade]);
	}
	figure_draw_losses(picture->figure, &picture->lost[row], "loss",
			   MIN(height, LOSS_BAR_HEIGHT));
}

static void draw_name(struct picture *picture, const char *class, int y, const char *name)
{
	size_t room = (PLOT_LEFT - 2 * GAP) / CHARACTER_WIDTH;
	svg_text(&picture->figure->body, class, PLOT_LEFT - GAP, y,
		 word_fitted_among(picture->arena, name, room, &picture->stats->streams.names));
}

/* To the right of a row: its count and peak, and its losses if there is room for another line. */
static void draw_counts(struct picture *picture, size_t row, const struct stream_stats *counts,
			int y, bool roomy)
{
	struct arena *arena = picture->arena;
	const char *text = word_rounded(arena, (double)counts->events);
	bool lost = statistics_lost(picture->stats, counts);
	if (counts->first != TIME_NONE)
		text = arena_printf(arena, "%s, peak %s", text,
				    word_rate(picture, peak_of(picture, row)));
	else if (counts->events)
		text = arena_printf(arena, "%s, no clock", text);
	else
		text = "no events";
	svg_text(&picture->figure->body, lost && !roomy ? "alarm" : "note", PLOT_RIGHT + GAP, y,
		 text);
	if (!lost || !roomy)
		return;
	const uint64_t *sums = counts->lost.counts;
	enum loss_kind kind = sums[LOSS_EVENTS] ? LOSS_EVENTS : LOSS_PACKETS;
	svg_text(&picture->figure->body, "alarm", PLOT_RIGHT + GAP, y + LABEL_HEIGHT,
		 !sums[kind] ? "lost some events"
			     : arena_printf(arena, "lost %s %s",
					    word_rounded(arena, (double)sums[kind]),
					    kind == LOSS_EVENTS ? "events" : "packets"));
}

static const char *row_title(struct picture *picture, size_t row)
{
	struct statistics *stats = picture->stats;
	const struct selected_stream *streams = stats->selection->streams;
	size_t first = row * picture->density.streams_per_row;
	size_t last =
		MIN(first + picture->density.streams_per_row, stats->selection->stream_count) - 1;
	if (last > first)
		return arena_printf(picture->arena, "%s to %s", streams[first].stream->name,
				    streams[last].stream->name);
	const char *lost = statistics_lost(stats, &stats->by_stream[first]);
	return arena_printf(picture->arena, "%s: %s%s%s", streams[first].stream->name,
			    word_count_of(picture->arena, streams[first].event_count, "event"),
			    lost ? "; lost " : "", lost ? lost : "");
}

static const char *row_name(const struct picture *picture, size_t row)
{
	return picture->stats->selection->streams[row * picture->density.streams_per_row]
		.stream->name;
}

static bool row_has_loss(const struct picture *picture, size_t row)
{
	return memchr(picture->lost[row].at, true, PLOT_WIDTH);
}

/* Each is one stream, with its name and counts. */
static void draw_labelled_rows(struct picture *picture, bool charts)
{
	int usual = charts ? MIN(CHARTS_HEIGHT / (int)picture->row_count, 64) : LABEL_HEIGHT + 1;
	for (size_t row = 0; row < picture->row_count; row++) {
		bool idle = peak_of(picture, row) <= 0 && !row_has_loss(picture, row);
		int pitch = idle ? MIN(usual, IDLE_PITCH) : usual,
		    height = pitch - (charts ? 3 : 1);
		int baseline = picture->figure->y + MIN(height / 2 + 4, LABEL_HEIGHT);
		svg_open_group(&picture->figure->body, row_title(picture, row));
		(charts ? draw_chart : draw_strip)(picture, row, height);
		draw_name(picture, "end", baseline, row_name(picture, row));
		draw_counts(picture, row, &picture->stats->by_stream[row], baseline,
			    height >= 2 * LABEL_HEIGHT);
		svg_close_group(&picture->figure->body);
		picture->figure->y += pitch;
	}
}

/* Some names on the left; on the right, those of streams with losses, where there is room. */
static void draw_thin_rows(struct picture *picture)
{
	enum { FLAG = 6, ROOM = (WIDTH - PLOT_RIGHT - 2 * GAP) / CHARACTER_WIDTH };
	struct buffer *out = &picture->figure->body;
	int pitch = STRIPS_HEIGHT / (int)picture->row_count, left_free = 0, right_free = 0;
	for (size_t row = 0; row < picture->row_count; row++, picture->figure->y += pitch) {
		int baseline = picture->figure->y + pitch / 2 + 4;
		svg_open_group(out, row_title(picture, row));
		draw_strip(picture, row, pitch - (pitch > 5));
		if (picture->figure->y >= left_free) {
			draw_name(picture, "end", baseline, row_name(picture, row));
			left_free = picture->figure->y + LABEL_HEIGHT + 2;
		}
		if (row_has_loss(picture, row))
			svg_rect(out, "loss", PLOT_RIGHT + 2, picture->figure->y - 1, FLAG,
				 pitch + 2);
		if (row_has_loss(picture, row) && picture->figure->y >= right_free) {
			svg_text(out, "alarm", PLOT_RIGHT + FLAG + FLAG, baseline,
				 word_fitted_among(picture->arena, row_name(picture, row), ROOM,
						   &picture->stats->streams.names));
			right_free = picture->figure->y + LABEL_HEIGHT;
		}
		svg_close_group(out);
	}
}

static void draw_shade_key(struct picture *picture)
{
	int x = PLOT_RIGHT - SHADES * LINE;
	svg_text(&picture->figure->body, "note end", x - GAP, picture->figure->y,
		 word_rate(picture, MIN(picture->least, picture->peak)));
	for (int shade = 1; shade <= SHADES; shade++, x += LINE)
		svg_rect(&picture->figure->body, arena_printf(picture->arena, "s%d", shade), x,
			 picture->figure->y - 9, LINE, 10);
	svg_text(&picture->figure->body, "note", x + GAP, picture->figure->y,
		 word_rate(picture, picture->peak));
}

static void draw_timeline(struct picture *picture)
{
	int top = picture->figure->y += 2 * LINE;
	if (picture->stats->selection->stream_count > 1) {
		draw_chart(picture, picture->row_count, TOTAL_HEIGHT);
		draw_name(picture, "bold end", top + LABEL_HEIGHT, "all streams");
		draw_counts(picture, picture->row_count, &picture->stats->total, top + LABEL_HEIGHT,
			    true);
		picture->figure->y += TOTAL_HEIGHT + GAP;
	}
	if (picture->row_count * LABEL_HEIGHT <= STRIPS_HEIGHT)
		draw_labelled_rows(picture, picture->row_count <= MOST_CHARTS);
	else
		draw_thin_rows(picture);
	figure_time_axis(picture->figure, top, "info/overview.svg");
	if (picture->row_count > MOST_CHARTS && picture->peak > 0)
		draw_shade_key(picture);
}

/* Around the timeline */

static void draw_heading(struct picture *picture)
{
	struct statistics *stats = picture->stats;
	struct arena *arena = picture->arena;
	figure_line(picture->figure, "head", statistics_headline(stats));
	picture->figure->y += 2;
	if (picture->figure->timed)
		figure_caption(picture->figure,
			       "Events per second, each chart scaled to its own peak.");
	figure_warn_of_losses(picture->figure, &stats->total.lost,
			      stats->losses_cross_window ? " in or near this window" : "",
			      "lost.csv");
	if (stats->problem_count)
		figure_line(picture->figure, "bold alarm",
			    arena_printf(arena, "%s met in reading; see problems.txt.",
					 word_count_of(arena, stats->problem_count, "problem")));
}

/* In the half of the picture that starts at @left. Returns where it ends. */
static int draw_ranking(struct picture *picture, int left, const char *title,
			const struct ranking *ranking)
{
	enum { NAME_CHARACTERS = 42, BAR_LEFT = NAME_CHARACTERS * CHARACTER_WIDTH, BAR = 170 };
	struct buffer *out = &picture->figure->body;
	struct arena *arena = picture->arena;
	int y = picture->figure->y;
	svg_text(out, "bold", left + BAR_LEFT, y, title);
	for (size_t i = 0; i < MIN(ranking->list.count, RANKED); i++) {
		const struct ranking_entry *entry = &ranking->list.items[i];
		double events = (double)entry->events;
		int width = (int)ceil(events / (double)ranking->list.items[0].events * BAR);
		y += LINE;
		svg_text(out, "end", left + BAR_LEFT - GAP, y,
			 word_fitted_among(arena, entry->name, NAME_CHARACTERS, &ranking->names));
		svg_rect(out, "rate", left + BAR_LEFT, y - 9, width, 10);
		svg_text(out, "note", left + BAR_LEFT + width + GAP, y,
			 arena_printf(arena, "%s (%.1f%%)", word_rounded(arena, events),
				      100 * events / (double)picture->stats->total.events));
	}
	return y;
}

static void draw_rankings(struct picture *picture)
{
	const struct statistics *stats = picture->stats;
	picture->figure->y += 2 * LINE;
	int classes = draw_ranking(picture, MARGIN, "Busiest classes", &stats->classes);
	int streams = draw_ranking(picture, WIDTH / 2 + MARGIN, "Busiest streams", &stats->streams);
	picture->figure->y = MAX(classes, streams);
}

struct error *report_overview(struct selection *selection, struct buffer *out)
{
	AUTO(statistics) stats;
	TRY(statistics_init(&stats, selection));
	AUTO(figure) figure;
	figure_init(&figure, selection);
	TRY(figure_choose_range(&figure, stats.total.first, stats.total.last));
	struct picture picture = { &stats, &figure, &figure.arena };
	draw_heading(&picture);
	if (figure.timed) {
		TRY(fill_rows(&picture));
		draw_timeline(&picture);
	}
	if (stats.total.events)
		draw_rankings(&picture);
	figure_write(&figure, "", out);
	return NULL;
}
