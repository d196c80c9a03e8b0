#include "plots/figure.h"

#include "format/stamp.h"

static const char common_style[] =
	"text{font:11px 'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#222}\n"
	".head{font-size:17px;font-weight:bold}.bold{font-weight:bold}.note{fill:#666}\n"
	".end{text-anchor:end}.tick{text-anchor:middle}.alarm{fill:#c81e1e}\n"
	".paper{fill:#fff}.row{fill:#f4f6f8}.grid{fill:#000;opacity:.12}.rate{fill:#2b6cb0}\n"
	".loss{fill:#e02424}.haze{fill:#e02424;opacity:.16}\n"
	".s1{fill:#cfe1f2}.s2{fill:#9ec5e5}.s3{fill:#66a3d2}.s4{fill:#3a7dbb}.s5{fill:#1c5699}"
	".s6{fill:#0a2f63}\n";

void figure_init(struct figure *figure, const struct selection *selection)
{
	*figure = (struct figure){ .y = LINE, .selection = selection };
}

void figure_deinit(struct figure *figure)
{
	arena_deinit(&figure->arena);
	buffer_deinit(&figure->body);
}

void figure_write(const struct figure *figure, const char *style, struct buffer *out)
{
	int height = figure->y + MARGIN;
	buffer_printf(out,
		      "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' "
		      "viewBox='0 0 %d %d' shape-rendering='crispEdges'>\n<style>\n%s%s</style>\n",
		      WIDTH, height, WIDTH, height, common_style, style);
	svg_rect(out, "paper", 0, 0, WIDTH, height);
	buffer_append(out, figure->body.data, figure->body.length);
	buffer_puts(out, "</svg>\n");
}

void figure_line(struct figure *figure, const char *class, const char *text)
{
	figure->y += LINE + 2;
	svg_text(&figure->body, class, MARGIN, figure->y, text);
}

/* The time axis */

static int64_t origin_of(const struct figure *figure)
{
	return figure->selection->trace_index->origin;
}

struct error *figure_choose_range(struct figure *figure, int64_t first, int64_t last)
{
	const struct selection *selection = figure->selection;
	if (origin_of(figure) == TIME_NONE)
		return NULL;
	if (selection->from > TIME_FIRST || first == TIME_NONE)
		first = MAX(selection->from, origin_of(figure));
	if (selection->until < TIME_LAST || last == TIME_NONE) {
		TRY(trace_index_last_key(selection->trace_index, &last));
		last = MIN(last, selection->until);
	}
	figure->timed = first <= last;
	figure->from = first;
	figure->until = last;
	return NULL;
}

double figure_length(const struct figure *figure)
{
	return (double)((uint64_t)figure->until - (uint64_t)figure->from) + 1;
}

int figure_pixel(const struct figure *figure, wide_int time)
{
	double fraction = (double)MAX(time - figure->from, 0) / figure_length(figure);
	return (int)MIN(fraction * PLOT_WIDTH, PLOT_WIDTH - 1);
}

void figure_caption(struct figure *figure, const char *text)
{
	char date[DATE_SIZE];
	date_to_text(origin_of(figure), date);
	figure_line(figure, "note",
		    arena_printf(&figure->arena, "%s Time counts from %s UTC.", text, date));
}

static uint64_t since_origin(const struct figure *figure, int64_t time)
{
	return time > origin_of(figure) ? (uint64_t)time - (uint64_t)origin_of(figure) : 0;
}

/* Round times since the mount's first event: @count of them, from @first. */
struct ticks {
	uint64_t first, step, count, scale;
};

static struct ticks choose_ticks(struct figure *figure)
{
	uint64_t low = since_origin(figure, figure->from),
		 high = since_origin(figure, figure->until);
	uint64_t length = (uint64_t)figure->until - (uint64_t)figure->from, step = 1;
	for (unsigned int i = 1;; i++) {
		size_t characters = strlen(word_time(&figure->arena, high - high % step, high));
		/* The last label may be short only because it ends in zeros. */
		characters = MAX(characters, decimal_length(high / step) + strlen(".ms"));
		if (length / step < PLOT_WIDTH / ((characters + 6) * CHARACTER_WIDTH))
			break;
		step = round_step(i);
	}
	uint64_t first = low / step + (low % step != 0);
	return (struct ticks){ first * step, step, high / step + 1 - first, high };
}

void figure_time_axis(struct figure *figure, int top, const char *path)
{
	struct buffer *out = &figure->body;
	struct ticks ticks = choose_ticks(figure);
	const char *previous = NULL, *window = "FROM..TO";
	for (uint64_t i = 0; i < ticks.count; i++) {
		uint64_t since = ticks.first + i * ticks.step;
		int x = PLOT_LEFT + figure_pixel(figure, (wide_int)origin_of(figure) + since);
		const char *label = word_time(&figure->arena, since, ticks.scale);
		svg_rect(out, "grid", x, top - 4, 1, figure->y - top + 8);
		svg_text(out, "tick", x, top - GAP, label);
		svg_text(out, "tick", x, figure->y + LINE, label);
		if (previous && i <= (ticks.count + 1) / 2)
			window = arena_printf(&figure->arena, "%s..%s", previous, label);
		previous = label;
	}
	figure->y += 2 * LINE + GAP;
	svg_text(out, "note", PLOT_LEFT, figure->y,
		 arena_printf(&figure->arena, "To look closer: time/%s/%s", window, path));
}

/* Panels */

void figure_mark_loss(const struct figure *figure, const struct loss *loss,
		      struct loss_marks *marks)
{
	if (loss->until == TIME_NONE)
		return;
	int last = figure_pixel(figure, loss->until);
	for (int x = figure_pixel(figure, loss->from); x <= last; x++)
		marks->at[x] = true;
}

void figure_draw_losses(struct figure *figure, const struct loss_marks *marks, const char *class,
			int height)
{
	for (int x = 0, end; x < PLOT_WIDTH; x = end + 1) {
		for (end = x; end < PLOT_WIDTH && marks->at[end];)
			end++;
		if (end > x)
			svg_rect(&figure->body, class, PLOT_LEFT + x, figure->y, MAX(end - x, 2),
				 height);
	}
}

void figure_panel(struct figure *figure, const struct loss_marks *marks, int height)
{
	svg_rect(&figure->body, "row", PLOT_LEFT, figure->y, PLOT_WIDTH, height);
	figure_draw_losses(figure, marks, "haze", height);
	figure_draw_losses(figure, marks, "loss", LOSS_BAR_HEIGHT);
}

void figure_area(struct figure *figure, const char *class, const int *levels, int height)
{
	struct buffer *out = &figure->body;
	int bottom = figure->y + height;
	buffer_printf(out, "<path class='%s' d='M%d %d", class, PLOT_LEFT, bottom);
	for (int x = 0; x < PLOT_WIDTH; x++) {
		if (levels[x] != (x ? levels[x - 1] : 0))
			buffer_printf(out, "H%dV%d", PLOT_LEFT + x, bottom - levels[x]);
	}
	buffer_printf(out, "H%dV%dz'/>\n", PLOT_RIGHT, bottom);
}

void figure_warn_of_losses(struct figure *figure, const struct loss_totals *totals,
			   const char *where, const char *list)
{
	const struct selection *selection = figure->selection;
	const char *lost = word_lost(&figure->arena, totals);
	if (lost)
		figure_line(figure, "bold alarm",
			    arena_printf(&figure->arena, "The tracer lost %s%s%s; see %s.", lost,
					 where, figure->timed ? " (marked red)" : "", list));
	for (size_t i = 0; i < selection->stream_count; i++) {
		if (trace_hides_losses(selection->streams[i].stream->trace)) {
			figure_line(figure, "note",
				    "Losses are unknown: perf drops its records of them.");
			return;
		}
	}
}
