/*
 * info/overview.svg. From the top: a headline, the rate of all events, a row for each stream, and
 * the busiest classes and streams. A few streams get a chart each; many get a strip of shades.
 */
#include <math.h>

#include "format/stamp.h"
#include "report/density.h"
#include "report/report.h"
#include "report/statistics.h"
#include "report/svg.h"
#include "report/wording.h"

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
	TOTAL_HEIGHT = 100,
	CHARTS_HEIGHT = 480,
	STRIPS_HEIGHT = 1000,
	LOSS_BAR_HEIGHT = 3,
	IDLE_PITCH = 18,
};

enum {
	MOST_CHARTS = 24,
	CHART_BINS = PLOT_WIDTH / 2,
	STRIP_BINS = PLOT_WIDTH / 5,
	SHADES = 6,
	RANKED = 10,
};

static const char style[] =
	"<style>\n"
	"text{font:11px 'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#222}\n"
	".head{font-size:17px;font-weight:bold}.bold{font-weight:bold}.note{fill:#666}\n"
	".end{text-anchor:end}.tick{text-anchor:middle}.alarm{fill:#c81e1e}\n"
	".paper{fill:#fff}.row{fill:#f4f6f8}.grid{fill:#000;opacity:.12}.rate{fill:#2b6cb0}\n"
	".loss{fill:#e02424}.haze{fill:#e02424;opacity:.16}\n"
	".s1{fill:#cfe1f2}.s2{fill:#9ec5e5}.s3{fill:#66a3d2}.s4{fill:#3a7dbb}.s5{fill:#1c5699}"
	".s6{fill:#0a2f63}\n"
	"</style>\n";

struct picture {
	struct statistics *stats;
	struct arena *arena;
	struct buffer body;
	int y; /* where the next part goes */

	bool timed; /* whether there is a time axis */
	struct density density;
	size_t row_count;
	/* By row, then pixel: whether a loss is there. One more row has them all. */
	bool (*lost)[PLOT_WIDTH];
	double peak; /* the most events in any row's bin */
	double least; /* and the fewest, other than none */
};

/* The axis */

/* A window is shown whole, as far as the trace goes; otherwise, the time that has events. */
static struct error *choose_range(struct picture *picture)
{
	const struct statistics *stats = picture->stats;
	const struct selection *selection = stats->selection;
	int64_t origin = selection->trace_index->origin;
	int64_t from = stats->total.first, until = stats->total.last;
	if (origin == TIME_NONE)
		return NULL;
	if (selection->from > TIME_FIRST || from == TIME_NONE)
		from = MAX(selection->from, origin);
	if (selection->until < TIME_LAST || until == TIME_NONE) {
		TRY(trace_index_last_key(selection->trace_index, &until));
		until = MIN(until, selection->until);
	}
	picture->timed = from <= until;
	picture->density = (struct density){ from, until };
	return NULL;
}

static double length_of(const struct picture *picture)
{
	return (double)((uint64_t)picture->density.until - (uint64_t)picture->density.from) + 1;
}

static int pixel_of(const struct picture *picture, wide_int time)
{
	return MIN((int)(density_fraction(&picture->density, time) * PLOT_WIDTH), PLOT_WIDTH - 1);
}

static int pixel_of_bin(const struct picture *picture, size_t bin)
{
	return (int)(bin * PLOT_WIDTH / picture->density.bin_count);
}

static const char *word_rate(const struct picture *picture, double events_in_bin)
{
	double seconds = length_of(picture) / (double)picture->density.bin_count / NS_PER_S;
	return arena_printf(picture->arena, "%s/s",
			    word_rounded(picture->arena, events_in_bin / seconds));
}

/* Round times since the mount's first event: @count of them, from @first. */
struct ticks {
	uint64_t first, step, count, scale;
};

static struct ticks choose_ticks(const struct picture *picture)
{
	uint64_t low = statistics_since_start(picture->stats, picture->density.from);
	uint64_t high = statistics_since_start(picture->stats, picture->density.until), step = 1;
	for (int i = 1;; i++) {
		size_t characters = strlen(word_time(picture->arena, high - high % step, high));
		/* The last label may be short only because it ends in zeros. */
		characters = MAX(characters, decimal_length(high / step) + strlen(".ms"));
		if ((high - low) / step < PLOT_WIDTH / ((characters + 6) * CHARACTER_WIDTH))
			break;
		step = (uint64_t[]){ 1, 2, 5 }[i % 3] * powers_of_ten[i / 3];
	}
	uint64_t first = low / step + (low % step != 0);
	return (struct ticks){ first * step, step, high / step + 1 - first, high };
}

/* Labels above and below the part from @top to here, and lines across it. */
static void draw_axis(struct picture *picture, int top)
{
	struct buffer *out = &picture->body;
	struct ticks ticks = choose_ticks(picture);
	const char *previous = NULL, *window = "FROM..TO";
	for (uint64_t i = 0; i < ticks.count; i++) {
		uint64_t since = ticks.first + i * ticks.step;
		int x = PLOT_LEFT +
			pixel_of(picture,
				 (wide_int)picture->stats->selection->trace_index->origin + since);
		const char *label = word_time(picture->arena, since, ticks.scale);
		svg_rect(out, "grid", x, top - 4, 1, picture->y - top + 8);
		svg_text(out, "tick", x, top - GAP, label);
		svg_text(out, "tick", x, picture->y + LINE, label);
		if (previous && i <= (ticks.count + 1) / 2)
			window = arena_printf(picture->arena, "%s..%s", previous, label);
		previous = label;
	}
	picture->y += 2 * LINE + GAP;
	svg_text(out, "note", PLOT_LEFT, picture->y,
		 arena_printf(picture->arena, "To look closer: time/%s/info/overview.svg", window));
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
		if (loss->until == TIME_NONE)
			continue;
		bool *own = picture->lost[loss->stream / picture->density.streams_per_row];
		int last = pixel_of(picture, loss->until);
		for (int x = pixel_of(picture, loss->from); x <= last; x++)
			own[x] = picture->lost[picture->row_count][x] = true;
	}
}

/* Fills the rows, and one after them with their sum. */
static struct error *fill_rows(struct picture *picture)
{
	struct density *density = &picture->density;
	size_t streams = picture->stats->selection->stream_count;
	size_t bins = streams > MOST_CHARTS ? STRIP_BINS : CHART_BINS;
	density->bin_count = bins = (size_t)MIN((double)bins, length_of(picture));
	density->streams_per_row = (streams - 1) / STRIPS_HEIGHT + 1;
	size_t rows = picture->row_count = (streams - 1) / density->streams_per_row + 1;
	density->events = ARENA_NEW(picture->arena, double, (rows + 1) * bins);
	picture->lost = (void *)ARENA_NEW(picture->arena, bool, (rows + 1) * PLOT_WIDTH);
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

static void draw_losses(struct picture *picture, size_t row, const char *class, int height)
{
	for (int x = 0, end; x < PLOT_WIDTH; x = end + 1) {
		for (end = x; end < PLOT_WIDTH && picture->lost[row][end];)
			end++;
		if (end > x)
			svg_rect(&picture->body, class, PLOT_LEFT + x, picture->y, MAX(end - x, 2),
				 height);
	}
}

/* Scaled to the row's own peak. A bin with any event shows. */
static void draw_chart(struct picture *picture, size_t row, int height)
{
	struct buffer *out = &picture->body;
	double peak = peak_of(picture, row);
	int bottom = picture->y + height, level = 0;
	svg_rect(out, "row", PLOT_LEFT, picture->y, PLOT_WIDTH, height);
	draw_losses(picture, row, "haze", height);
	draw_losses(picture, row, "loss", LOSS_BAR_HEIGHT);
	if (peak <= 0)
		return;
	buffer_printf(out, "<path class='rate' d='M%d %d", PLOT_LEFT, bottom);
	for (size_t bin = 0; bin < picture->density.bin_count; bin++) {
		int next = (int)ceil(bins_of(picture, row)[bin] / peak *
				     (height - LOSS_BAR_HEIGHT - 1));
		if (next != level)
			buffer_printf(out, "H%dV%d", PLOT_LEFT + pixel_of_bin(picture, bin),
				      bottom - next);
		level = next;
	}
	buffer_printf(out, "H%dV%dz'/>\n", PLOT_RIGHT, bottom);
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
		buffer_printf(&paths[shades[bin]], "M%d %dh%dv%dh-%dz", PLOT_LEFT + x, picture->y,
			      width, height, width);
	}
	svg_rect(&picture->body, "row", PLOT_LEFT, picture->y, PLOT_WIDTH, height);
	for (int shade = 0; shade <= SHADES; shade++) {
		if (shade && paths[shade].length)
			buffer_printf(&picture->body, "<path class='s%d' d='%s'/>\n", shade,
				      buffer_string(&paths[shade]));
		buffer_deinit(&paths[shade]);
	}
	draw_losses(picture, row, "loss", MIN(height, LOSS_BAR_HEIGHT));
}

static void draw_name(struct picture *picture, const char *class, int y, const char *name)
{
	size_t room = (PLOT_LEFT - 2 * GAP) / CHARACTER_WIDTH;
	svg_text(&picture->body, class, PLOT_LEFT - GAP, y,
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
	svg_text(&picture->body, lost && !roomy ? "alarm" : "note", PLOT_RIGHT + GAP, y, text);
	if (!lost || !roomy)
		return;
	const uint64_t *sums = counts->lost.counts;
	enum loss_kind kind = sums[LOSS_EVENTS] ? LOSS_EVENTS : LOSS_PACKETS;
	svg_text(&picture->body, "alarm", PLOT_RIGHT + GAP, y + LABEL_HEIGHT,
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
	return memchr(picture->lost[row], true, PLOT_WIDTH);
}

/* Each is one stream, with its name and counts. */
static void draw_labelled_rows(struct picture *picture, bool charts)
{
	int usual = charts ? MIN(CHARTS_HEIGHT / (int)picture->row_count, 64) : LABEL_HEIGHT + 1;
	for (size_t row = 0; row < picture->row_count; row++) {
		bool idle = peak_of(picture, row) <= 0 && !row_has_loss(picture, row);
		int pitch = idle ? MIN(usual, IDLE_PITCH) : usual,
		    height = pitch - (charts ? 3 : 1);
		int baseline = picture->y + MIN(height / 2 + 4, LABEL_HEIGHT);
		svg_open_group(&picture->body, row_title(picture, row));
		(charts ? draw_chart : draw_strip)(picture, row, height);
		draw_name(picture, "end", baseline, row_name(picture, row));
		draw_counts(picture, row, &picture->stats->by_stream[row], baseline,
			    height >= 2 * LABEL_HEIGHT);
		svg_close_group(&picture->body);
		picture->y += pitch;
	}
}

/* Some names on the left; on the right, those of streams with losses, where there is room. */
static void draw_thin_rows(struct picture *picture)
{
	enum { FLAG = 6, ROOM = (WIDTH - PLOT_RIGHT - 2 * GAP) / CHARACTER_WIDTH };
	struct buffer *out = &picture->body;
	int pitch = STRIPS_HEIGHT / (int)picture->row_count, left_free = 0, right_free = 0;
	for (size_t row = 0; row < picture->row_count; row++, picture->y += pitch) {
		int baseline = picture->y + pitch / 2 + 4;
		svg_open_group(out, row_title(picture, row));
		draw_strip(picture, row, pitch - (pitch > 5));
		if (picture->y >= left_free) {
			draw_name(picture, "end", baseline, row_name(picture, row));
			left_free = picture->y + LABEL_HEIGHT + 2;
		}
		if (row_has_loss(picture, row))
			svg_rect(out, "loss", PLOT_RIGHT + 2, picture->y - 1, FLAG, pitch + 2);
		if (row_has_loss(picture, row) && picture->y >= right_free) {
			svg_text(out, "alarm", PLOT_RIGHT + FLAG + FLAG, baseline,
				 word_fitted_among(picture->arena, row_name(picture, row), ROOM,
						   &picture->stats->streams.names));
			right_free = picture->y + LABEL_HEIGHT;
		}
		svg_close_group(out);
	}
}

static void draw_shade_key(struct picture *picture)
{
	int x = PLOT_RIGHT - SHADES * LINE;
	svg_text(&picture->body, "note end", x - GAP, picture->y,
		 word_rate(picture, MIN(picture->least, picture->peak)));
	for (int shade = 1; shade <= SHADES; shade++, x += LINE)
		svg_rect(&picture->body, arena_printf(picture->arena, "s%d", shade), x,
			 picture->y - 9, LINE, 10);
	svg_text(&picture->body, "note", x + GAP, picture->y, word_rate(picture, picture->peak));
}

static void draw_timeline(struct picture *picture)
{
	int top = picture->y += 2 * LINE;
	if (picture->stats->selection->stream_count > 1) {
		draw_chart(picture, picture->row_count, TOTAL_HEIGHT);
		draw_name(picture, "bold end", top + LABEL_HEIGHT, "all streams");
		draw_counts(picture, picture->row_count, &picture->stats->total, top + LABEL_HEIGHT,
			    true);
		picture->y += TOTAL_HEIGHT + GAP;
	}
	if (picture->row_count * LABEL_HEIGHT <= STRIPS_HEIGHT)
		draw_labelled_rows(picture, picture->row_count <= MOST_CHARTS);
	else
		draw_thin_rows(picture);
	draw_axis(picture, top);
	if (picture->row_count > MOST_CHARTS && picture->peak > 0)
		draw_shade_key(picture);
}

/* Around the timeline */

static void draw_line(struct picture *picture, const char *class, const char *text)
{
	picture->y += LINE + 2;
	svg_text(&picture->body, class, MARGIN, picture->y, text);
}

static void draw_heading(struct picture *picture)
{
	struct statistics *stats = picture->stats;
	struct arena *arena = picture->arena;
	draw_line(picture, "head", statistics_headline(stats));
	picture->y += 2;
	if (picture->timed) {
		char date[DATE_SIZE];
		date_to_text(stats->selection->trace_index->origin, date);
		draw_line(picture, "note",
			  arena_printf(arena,
				       "Events per second, each chart scaled to its own peak. Time "
				       "counts from %s UTC.",
				       date));
	}
	const char *lost = statistics_lost(stats, &stats->total);
	if (lost)
		draw_line(picture, "bold alarm",
			  arena_printf(arena, "The tracer lost %s%s%s; see lost.csv.", lost,
				       stats->losses_cross_window ? " in or near this window" : "",
				       picture->timed ? " (marked red)" : ""));
	if (stats->hides_losses)
		draw_line(picture, "note", "Losses are unknown: perf drops its records of them.");
	if (stats->problem_count)
		draw_line(picture, "bold alarm",
			  arena_printf(arena, "%s met in reading; see problems.txt.",
				       word_count_of(arena, stats->problem_count, "problem")));
}

/* In the half of the picture that starts at @left. Returns where it ends. */
static int draw_ranking(struct picture *picture, int left, const char *title,
			const struct ranking *ranking)
{
	enum { NAME_CHARACTERS = 42, BAR_LEFT = NAME_CHARACTERS * CHARACTER_WIDTH, BAR = 170 };
	struct buffer *out = &picture->body;
	struct arena *arena = picture->arena;
	int y = picture->y;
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
	picture->y += 2 * LINE;
	int classes = draw_ranking(picture, MARGIN, "Busiest classes", &stats->classes);
	int streams = draw_ranking(picture, WIDTH / 2 + MARGIN, "Busiest streams", &stats->streams);
	picture->y = MAX(classes, streams);
}

struct error *report_overview(struct selection *selection, struct buffer *out)
{
	AUTO(statistics) stats;
	TRY(statistics_init(&stats, selection));
	struct picture picture = { &stats, &stats.arena, .y = LINE };
	TRY(choose_range(&picture));
	if (picture.timed)
		TRY(fill_rows(&picture));
	draw_heading(&picture);
	if (picture.timed)
		draw_timeline(&picture);
	if (stats.total.events)
		draw_rankings(&picture);

	int height = picture.y + MARGIN;
	buffer_printf(out,
		      "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' "
		      "viewBox='0 0 %d %d' shape-rendering='crispEdges'>\n%s",
		      WIDTH, height, WIDTH, height, style);
	svg_rect(out, "paper", 0, 0, WIDTH, height);
	buffer_append(out, picture.body.data, picture.body.length);
	buffer_puts(out, "</svg>\n");
	buffer_deinit(&picture.body);
	return NULL;
}
