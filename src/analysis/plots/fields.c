/*
 * events/CLASS.svg: the rate of the rows, and a panel for each numeric column. A panel has the
 * least and the greatest value of each pixel or two of time, so no spike is averaged away.
 */
#include <math.h>

#include "plots/row_plot.h"

enum {
	/* A panel takes at most 40 bytes a bin, so these come to 960 KiB. */
	MOST_FIELDS = 24,
	TIME_BINS = 1024,
	/* The rate takes longer steps while they have few rows, and would show chance alone. */
	ROWS_PER_STEP = 16,
	LEAST_STEPS = 32,
	/* With fewer bins in use, each value gets a larger dot. */
	FEW_BINS = 200,
};

/* In pixels. */
enum { RATE_HEIGHT = 90, FIELD_HEIGHT = 120, INSET = 7, LEVELS = 4 };

static const char style[] =
	".trail,.dot{fill:none;stroke-linecap:round;stroke-linejoin:round}\n"
	".trail{stroke:#9ec5e5;stroke-width:1.5;shape-rendering:auto}\n"
	".dot{stroke:#1c5699;stroke-width:2.4;shape-rendering:auto}.few{stroke-width:5}\n";

#define SIGN_BIT (UINT64_C(1) << 63)

/* Values are compared as codes: unsigned words in the same order. */
struct field {
	size_t column;
	enum row_type type;
};

struct fields {
	size_t time; /* its column */
	struct field items[MOST_FIELDS];
	size_t count, left_out;
};

/* A cell has its number of rows, and then this for each field. Both are 0 only without a value. */
struct extremes {
	uint64_t greatest, inverted_least;
};

struct field_totals {
	struct row_sink sink;
	const struct fields *fields;
	struct grid grid;
	uint64_t timed, untimed; /* rows */
	uint64_t not_finite[MOST_FIELDS];
};

/* Adding up */

static bool is_real(const struct field *field)
{
	return field->type >= ROW_DECIMAL;
}

/* False for an infinity or NaN. */
static ALWAYS_INLINE bool encode(const struct field *field, const struct datum *datum,
				 uint64_t *ret)
{
	if (!is_real(field)) {
		*ret = field->type == ROW_UINT64 ? datum->number : datum->number ^ SIGN_BIT;
		return true;
	}
	double value = datum->type == DATUM_FLOAT ? float_value(datum->number, datum->bits)
						  : (double)datum_integer(datum);
	value += 0.0; /* no -0 */
	memcpy(ret, &value, sizeof(value));
	*ret = *ret & SIGN_BIT ? ~*ret : *ret | SIGN_BIT;
	return isfinite(value);
}

static long double decode(const struct field *field, uint64_t code)
{
	if (!is_real(field))
		return field->type == ROW_UINT64 ? (long double)code : (int64_t)(code ^ SIGN_BIT);
	double value;
	code = code & SIGN_BIT ? code ^ SIGN_BIT : ~code;
	memcpy(&value, &code, sizeof(value));
	return value;
}

static bool take_row(struct row_sink *sink, const struct datum *row)
{
	struct field_totals *totals = CONTAINER_OF(sink, struct field_totals, sink);
	const struct fields *fields = totals->fields;
	if (row[fields->time].type == DATUM_ABSENT) {
		totals->untimed++;
		return true;
	}
	uint64_t *cell =
		grid_cell(&totals->grid, key_of_time((int64_t)row[fields->time].number), 0);
	totals->timed++;
	++*cell++;
	for (size_t i = 0, count = fields->count; i < count; i++, cell += 2) {
		const struct datum *datum = &row[fields->items[i].column];
		uint64_t code;
		if (datum->type == DATUM_ABSENT)
			continue;
		if (unlikely(!encode(&fields->items[i], datum, &code))) {
			totals->not_finite[i]++;
			continue;
		}
		cell[0] = MAX(cell[0], code);
		cell[1] = MAX(cell[1], ~code);
	}
	return true;
}

static void field_totals_init(struct field_totals *totals, const struct fields *fields)
{
	*totals = (struct field_totals){ .sink.take = take_row, .fields = fields };
	grid_init(&totals->grid, TIME_BINS, 1, 1 + 2 * fields->count, 1);
}

static void field_totals_deinit(struct field_totals *totals)
{
	grid_deinit(&totals->grid);
}

static struct row_sink *create_totals(const struct row_sink *model)
{
	struct field_totals *totals = xmalloc(sizeof(*totals));
	field_totals_init(totals, CONTAINER_OF(model, struct field_totals, sink)->fields);
	return &totals->sink;
}

static void merge_totals(struct row_sink *whole, struct row_sink *part)
{
	struct field_totals *to = CONTAINER_OF(whole, struct field_totals, sink);
	struct field_totals *from = CONTAINER_OF(part, struct field_totals, sink);
	grid_merge(&to->grid, &from->grid);
	to->timed += from->timed;
	to->untimed += from->untimed;
	for (size_t i = 0; i < MOST_FIELDS; i++)
		to->not_finite[i] += from->not_finite[i];
	field_totals_deinit(from);
	free(from);
}

static bool is_context(const char *name)
{
	return skip_prefix(name, "ctx_") || skip_prefix(name, "pkt_");
}

/* The payload comes before the contexts. */
static void choose_fields(struct fields *fields, const struct row_source *rows)
{
	*fields = (struct fields){ .time = find_row_column(rows, "time_ns") };
	for (int contexts = 0; contexts < 2; contexts++) {
		for (size_t i = 0; i < rows->column_count; i++) {
			const struct row_column *column = &rows->columns[i];
			if (column->list || column->type >= ROW_TEXT || i == fields->time ||
			    streq(column->name, "rel_ns") || is_context(column->name) != contexts)
				continue;
			if (fields->count < MOST_FIELDS)
				fields->items[fields->count++] = (struct field){ i, column->type };
			else
				fields->left_out++;
		}
	}
}

/* Drawing */

static void draw_title(struct figure *figure, const char *name, const char *note)
{
	name = word_fitted(&figure->arena, name, 60);
	svg_text(&figure->body, "bold", PLOT_LEFT + 4, figure->y + LABEL_HEIGHT, name);
	svg_text(&figure->body, "note",
		 PLOT_LEFT + 4 + ((int)character_count(name) + 2) * CHARACTER_WIDTH,
		 figure->y + LABEL_HEIGHT, note);
	figure->y += LINE + 2;
}

/* Sets @rates, by pixel, to rows a second. Returns the length of a step. */
static uint64_t find_rates(const struct figure *figure, const struct field_totals *totals,
			   double *rates)
{
	const struct grid_axis *axis = &totals->grid.x;
	size_t bins = grid_bin_count(axis), step = 1;
	while (bins / step > PLOT_WIDTH / 2 ||
	       (bins / step >= 2 * LEAST_STEPS && totals->timed * step < ROWS_PER_STEP * bins))
		step *= 2;
	for (size_t bin = 0, end; bin < bins; bin = end) {
		/* The outer bins reach past the axis, so neither is left as a step by itself. */
		end = bin + step + !bin;
		end = end + step >= bins ? bins : end;
		uint64_t rows = 0;
		for (size_t i = bin; i < end; i++)
			rows += *grid_at(&totals->grid, i, 0);
		wide_int from = MAX(time_of_key(grid_bin_start(axis, bin)), figure->from);
		wide_int until =
			MIN(time_of_key(grid_bin_start(axis, end)), (wide_int)figure->until + 1);
		for (int x = figure_pixel(figure, from); x < PLOT_WIDTH; x++)
			rates[x] = (double)rows * NS_PER_S / (double)(until - from);
	}
	return (uint64_t)step << axis->shift;
}

static void draw_rate(struct row_plot *plot, const struct field_totals *totals)
{
	struct figure *figure = &plot->figure;
	struct arena *arena = &figure->arena;
	double rates[PLOT_WIDTH] = { 0 }, peak = 0;
	uint64_t step = find_rates(figure, totals, rates);
	for (int x = 0; x < PLOT_WIDTH; x++)
		peak = MAX(peak, rates[x]);
	draw_title(figure, "events per second",
		   arena_printf(arena, "mean %s, peak %s, in steps of %s",
				word_rounded(arena, (double)totals->timed * NS_PER_S /
							    figure_length(figure)),
				word_rounded(arena, peak), word_duration(arena, step)));
	figure_panel(figure, &plot->losses, RATE_HEIGHT);
	double scale = (RATE_HEIGHT - INSET) / peak, level = (double)round_up_step(peak / 4);
	int levels[PLOT_WIDTH];
	for (int x = 0; x < PLOT_WIDTH; x++)
		levels[x] = (int)ceil(rates[x] * scale);
	figure_area(figure, "rate", levels, RATE_HEIGHT);
	figure->y += RATE_HEIGHT;
	for (int i = 0; i * level <= peak; i++)
		row_plot_level(plot, figure->y - (int)ceil(i * level * scale),
			       arena_printf(arena, "%s/s", word_rounded(arena, i * level)));
}

static struct extremes extremes_at(const struct grid *grid, size_t field, size_t bin)
{
	const uint64_t *words = grid_at(grid, bin, 0) + 1 + 2 * field;
	return (struct extremes){ words[0], words[1] };
}

static bool has_values(struct extremes extremes)
{
	return extremes.greatest | extremes.inverted_least;
}

/* As its cell has it, but for the commas in an integer. */
static const char *word_value(struct arena *arena, const struct field *field, long double value)
{
	if (field->type == ROW_BOOL)
		return value > 0 ? "true" : "false";
	if (!is_real(field))
		return arena_printf(arena, "%s%s", value < 0 ? "-" : "",
				    word_count(arena, (uint64_t)fabsl(value)));
	union {
		float single;
		double real;
		uint32_t single_bits;
		uint64_t bits;
	} as = { .real = (double)value };
	if (field->type == ROW_FLOAT)
		as.single = (float)value;
	char text[NUMBER_MAX_LENGTH];
	*(field->type == ROW_FLOAT ? put_float_shortest(text, as.single_bits, 32)
				   : put_float_shortest(text, as.bits, 64)) = '\0';
	return arena_strdup(arena, text);
}

struct value_axis {
	long double least, greatest;
	int top;
};

static int y_of(const struct value_axis *axis, long double value)
{
	long double depth = (axis->greatest - value) / (axis->greatest - axis->least);
	return axis->top + INSET + (int)lroundl(depth * (FIELD_HEIGHT - 2 * INSET));
}

static void draw_levels(struct row_plot *plot, const struct field *field,
			const struct value_axis *axis)
{
	struct arena *arena = &plot->figure.arena;
	long double step = round_up_step((axis->greatest - axis->least) / (LEVELS + 1));
	step = is_real(field) ? step : MAX(step, 1);
	long double first = ceill(axis->least / step);
	for (int i = 0; i <= LEVELS + 1 && (first + i) * step <= axis->greatest; i++) {
		long double value = (first + i) * step;
		row_plot_level(plot, y_of(axis, value),
			       is_real(field) ? arena_printf(arena, "%.17Lg", value)
					      : word_value(arena, field, value));
	}
}

/* Where a path of relative steps has come to. */
struct pen {
	struct buffer path;
	int x, y;
};

static void pen_deinit(struct pen *pen)
{
	buffer_deinit(&pen->path);
}

static void pen_line(struct pen *pen, int x, int y)
{
	if (x != pen->x)
		buffer_printf(&pen->path, "%c%d %d", pen->path.length ? 'l' : 'm', x - pen->x,
			      y - pen->y);
	else if (y != pen->y)
		buffer_printf(&pen->path, "v%d", y - pen->y);
	pen->x = x;
	pen->y = y;
}

static void pen_dot(struct pen *pen, int x, int y)
{
	if (x != pen->x || y != pen->y)
		buffer_printf(&pen->path, "m%d %dh0", x - pen->x, y - pen->y);
	pen->x = x;
	pen->y = y;
}

/* A dot on each bin's extremes and a line between them. Bins are joined where they come nearest. */
static void draw_values(struct row_plot *plot, const struct field_totals *totals, size_t index,
			const struct value_axis *axis)
{
	const struct field *field = &totals->fields->items[index];
	AUTO(pen) trail = { 0 };
	AUTO(pen) dots = { 0 };
	size_t used = 0;
	int top = 0, bottom = 0;
	for (size_t bin = 0; bin < grid_bin_count(&totals->grid.x); bin++) {
		struct extremes extremes = extremes_at(&totals->grid, index, bin);
		if (!has_values(extremes))
			continue;
		int next_top = y_of(axis, decode(field, extremes.greatest));
		if (used++)
			pen_line(&trail, trail.x, MIN(MAX(next_top, top), bottom));
		top = next_top;
		bottom = y_of(axis, decode(field, ~extremes.inverted_least));
		int x = row_plot_x(plot, &totals->grid, bin);
		pen_line(&trail, x, MIN(MAX(trail.y, top), bottom));
		pen_line(&trail, x, top);
		pen_line(&trail, x, bottom);
		pen_dot(&dots, x, top);
		pen_dot(&dots, x, bottom);
	}
	svg_path(&plot->figure.body, "trail", &trail.path);
	svg_path(&plot->figure.body, used < FEW_BINS ? "dot few" : "dot", &dots.path);
}

static struct extremes extremes_of(const struct grid *grid, size_t field)
{
	struct extremes all = { 0 };
	for (size_t bin = 0; bin < grid_bin_count(&grid->x); bin++) {
		struct extremes own = extremes_at(grid, field, bin);
		all.greatest = MAX(all.greatest, own.greatest);
		all.inverted_least = MAX(all.inverted_least, own.inverted_least);
	}
	return all;
}

/* Draws the panels of the fields that change, or else a line of text for each of the others. */
static void draw_fields(struct row_plot *plot, const struct field_totals *totals, bool changing)
{
	struct figure *figure = &plot->figure;
	struct arena *arena = &figure->arena;
	for (size_t i = 0; i < totals->fields->count; i++) {
		const struct field *field = &totals->fields->items[i];
		struct extremes all = extremes_of(&totals->grid, i);
		if ((~all.inverted_least < all.greatest) != changing)
			continue;
		struct value_axis axis = { decode(field, ~all.inverted_least),
					   decode(field, all.greatest) };
		const char *note = "no values";
		if (has_values(all))
			note = arena_printf(
				arena, "%s %s%s%s", changing ? "from" : "always",
				word_value(arena, field, axis.least), changing ? " to " : "",
				changing ? word_value(arena, field, axis.greatest) : "");
		if (totals->not_finite[i])
			note = arena_printf(arena, "%s, but for %s NaN or infinite", note,
					    word_count(arena, totals->not_finite[i]));
		figure->y += changing ? GAP : 0;
		draw_title(figure, plot->subject->rows->columns[field->column].name, note);
		if (!changing)
			continue;
		axis.top = figure->y;
		figure_panel(figure, &plot->losses, FIELD_HEIGHT);
		draw_levels(plot, field, &axis);
		draw_values(plot, totals, i, &axis);
		figure->y += FIELD_HEIGHT;
	}
}

static const char *summarise(struct arena *arena, const struct field_totals *totals)
{
	uint64_t rows = totals->timed + totals->untimed;
	const char *text = rows ? word_count_of(arena, rows, "event") : "No events";
	if (totals->untimed)
		text = arena_printf(arena, "%s; not drawn: %s without a clock", text,
				    word_count(arena, totals->untimed));
	if (totals->timed && totals->fields->left_out)
		text = arena_printf(arena, "%s; not drawn: %s after the first %d", text,
				    word_count_of(arena, totals->fields->left_out, "numeric field"),
				    MOST_FIELDS);
	return text;
}

struct error *plot_fields(const struct plot_subject *subject, struct buffer *out)
{
	static const struct totals_ops ops = { create_totals, merge_totals };
	struct fields fields;
	choose_fields(&fields, subject->rows);
	AUTO(field_totals) totals;
	field_totals_init(&totals, &fields);
	TRY(add_up_rows(subject->rows, &ops, &totals.sink));

	AUTO(row_plot) plot;
	row_plot_init(&plot, subject);
	TRY(row_plot_begin(&plot, &totals.grid, summarise(&plot.figure.arena, &totals),
			   "Where events crowd, the dots are their least and greatest values."));
	if (totals.timed) {
		draw_rate(&plot, &totals);
		draw_fields(&plot, &totals, true);
	} else if (plot.figure.timed) {
		figure_panel(&plot.figure, &plot.losses, RATE_HEIGHT);
		plot.figure.y += RATE_HEIGHT;
	}
	row_plot_end_panels(&plot);
	plot.figure.y += GAP;
	if (totals.timed)
		draw_fields(&plot, &totals, false);
	figure_write(&plot.figure, style, out);
	return NULL;
}
