/*
 * A panel for each CPU, filled from below by the busiest threads, the others and interrupts, and
 * from above by what is unknown. The rest is idle.
 */
#include <inttypes.h>

#include "analyses/cpu_profile.h"
#include "plots/row_plot.h"

/* A layer takes at most 10 bytes a column, so 32 panels of 9 layers stay under 1 MiB. */
#define COLUMNS (PLOT_WIDTH / 3)
#define MOST_PANELS 32

#define MOST_NAME_CHARACTERS ((PLOT_LEFT - MARGIN - GAP) / CHARACTER_WIDTH)

enum {
	LAYER_OTHERS = MOST_THREADS_APART,
	LAYER_INTERRUPTS,
	LAYER_IDLE,
	LAYER_UNKNOWN,
	LAYER_COUNT
};

static const char style[] =
	".c0{fill:#0072b2}.c1{fill:#009e73}.c2{fill:#cc79a7}.c3{fill:#56b4e9}.c4{fill:#5d3a9b}"
	".c5{fill:#c9bd2a}.c6{fill:#8c96a0}.c7{fill:#e67e00}.c8{fill:#f4f6f8}.c9{fill:#f5cdcd}\n"
	".key{fill:none;stroke:#bbb}\n";

struct load_plot {
	struct row_plot plot;
	const struct schedule *schedule;
	bool is_whole; /* it is of all threads, so time that has no use is unknown */
	struct load_layout layout;
	struct load_cells cells;
	size_t cpu_count;
	double totals[LAYER_COUNT];
};

static void load_plot_deinit(struct load_plot *own)
{
	row_plot_deinit(&own->plot);
	load_cells_deinit(&own->cells);
}

static int layer_of(const struct load_plot *own, const struct load_cell *cell)
{
	if (cell->use != USE_BUSY)
		return cell->use == USE_INTERRUPT ? LAYER_INTERRUPTS
		       : cell->use == USE_IDLE	  ? LAYER_IDLE
						  : LAYER_UNKNOWN;
	int layer = 0;
	while (layer < LAYER_OTHERS &&
	       (!cell->thread || own->layout.threads[layer] != cell->thread))
		layer++;
	return layer;
}

static const char *class_of(struct figure *figure, int layer)
{
	return arena_printf(&figure->arena, "c%d", layer);
}

static const char *word_share(struct figure *figure, double share)
{
	return share > 0 && share < 0.0005 ? "<0.1%"
					   : arena_printf(&figure->arena, "%.1f%%", 100 * share);
}

/* Some CPUs of one trace, from the cell @first to @last. */
struct panel {
	const struct load_cell *first, *last;
	size_t cpu_count;
};

static const char *name_panel(struct load_plot *own, const struct panel *panel)
{
	struct arena *arena = &own->plot.figure.arena;
	const struct load_cell *first = panel->first, *last = panel->last;
	const char *name = first->trace != last->trace
				   ? arena_printf(arena, "... (%zu CPUs)", panel->cpu_count)
			   : first->cpu == CPU_NONE ? "CPU"
			   : first->cpu == last->cpu
				   ? arena_printf(arena, "CPU %u", first->cpu)
				   : arena_printf(arena, "CPUs %u-%u", first->cpu, last->cpu);
	if (own->cells.list.items->trace == vector_last(&own->cells.list)->trace)
		return name;
	const char *trace = trace_label(own->schedule->meanings->traces[first->trace].trace);
	return arena_printf(
		arena, "%s %s",
		word_fitted(arena, trace, MAX(MOST_NAME_CHARACTERS - 1 - (int)strlen(name), 8)),
		name);
}

static void draw_panel(struct load_plot *own, const struct panel *panel, int height)
{
	struct figure *figure = &own->plot.figure;
	const struct load_layout *layout = &own->layout;
	/* By column: the time of each layer and of those below it. */
	double stacked[COLUMNS][LAYER_COUNT] = { 0 }, busy = 0;
	for (const struct load_cell *cell = panel->first; cell <= panel->last; cell++) {
		int layer = layer_of(own, cell);
		own->totals[layer] += (double)cell->ns;
		busy += layer < LAYER_IDLE ? (double)cell->ns : 0;
		for (; layer < LAYER_UNKNOWN; layer++)
			stacked[cell->column][layer] += (double)cell->ns;
	}
	svg_rect(&figure->body, own->is_whole ? class_of(figure, LAYER_UNKNOWN) : "row", PLOT_LEFT,
		 figure->y, PLOT_WIDTH, height);
	for (int layer = LAYER_IDLE; layer >= 0; layer--) {
		int levels[PLOT_WIDTH];
		for (uint32_t x = 0; x < PLOT_WIDTH; x++) {
			uint32_t column = x * layout->columns / PLOT_WIDTH;
			uint64_t length = load_column_start(layout, column + 1) -
					  load_column_start(layout, column);
			levels[x] =
				(int)(0.5 + height * stacked[column][layer] /
						    ((double)length * (double)panel->cpu_count));
		}
		figure_area(figure, class_of(figure, layer), levels, height);
	}
	int middle = figure->y + height / 2 + 4;
	svg_text(&figure->body, "end", PLOT_LEFT - GAP, middle, name_panel(own, panel));
	double share = busy / ((double)layout->length * (double)panel->cpu_count);
	svg_text(&figure->body, "note", PLOT_RIGHT + GAP, middle,
		 arena_printf(&figure->arena, "%s in use", word_share(figure, share)));
	figure->y += height + GAP / 2;
}

static void draw_panels(struct load_plot *own)
{
	struct figure *figure = &own->plot.figure;
	size_t per_panel = (own->cpu_count + MOST_PANELS - 1) / MOST_PANELS;
	int height = own->cpu_count <= 8 ? 64 : 32;
	figure_draw_losses(figure, &own->plot.losses, "loss", LOSS_BAR_HEIGHT);
	figure->y += LOSS_BAR_HEIGHT + 1;
	struct panel panel = { own->cells.list.items };
	vector_for_each(cell, &own->cells.list) {
		bool is_last = cell == vector_last(&own->cells.list);
		panel.last = cell;
		if ((is_last || !is_same_cpu(cell, cell + 1)) &&
		    (++panel.cpu_count == per_panel || is_last)) {
			draw_panel(own, &panel, height);
			panel = (struct panel){ cell + 1 };
		}
	}
}

static const char *name_layer(struct load_plot *own, int layer)
{
	static const char *const names[] = {
		[LAYER_OTHERS] = "other threads", "interrupts", "idle", "unknown"
	};
	if (layer >= LAYER_OTHERS)
		return names[layer];
	const struct thread_table *threads = &own->schedule->threads;
	struct arena *arena = &own->plot.figure.arena;
	struct thread_identity last = thread_last_identity(threads, own->layout.threads[layer]);
	struct text name = identity_name(threads, &last);
	return arena_printf(arena, "%s (%" PRId64 ")",
			    word_fitted(arena, name.length ? name.bytes : "thread", 24), last.tid);
}

static void draw_key(struct load_plot *own)
{
	struct figure *figure = &own->plot.figure;
	double whole = (double)own->layout.length * (double)own->cpu_count;
	own->totals[LAYER_UNKNOWN] = own->is_whole ? whole : 0;
	for (int layer = 0; layer < LAYER_UNKNOWN; layer++)
		own->totals[LAYER_UNKNOWN] -= own->totals[layer];
	figure->y += GAP;
	for (int layer = 0; layer < LAYER_COUNT; layer++) {
		double ns = own->totals[layer];
		if (ns < 1)
			continue;
		figure->y += LINE;
		svg_rect(&figure->body, class_of(figure, layer), PLOT_LEFT, figure->y - 9, 10, 10);
		svg_rect(&figure->body, "key", PLOT_LEFT, figure->y - 9, 10, 10);
		svg_text(&figure->body, "end", PLOT_LEFT + 90, figure->y,
			 word_duration(&figure->arena, (uint64_t)MIN(ns, 0x1p63)));
		svg_text(&figure->body, "note end", PLOT_LEFT + 150, figure->y,
			 word_share(figure, ns / whole));
		svg_text(&figure->body, "bold", PLOT_LEFT + 170, figure->y, name_layer(own, layer));
	}
}

static struct error *find_load(struct load_plot *own)
{
	const struct plot_subject *subject = own->plot.subject;
	struct figure *figure = &own->plot.figure;
	TRY(figure_choose_range(figure, TIME_NONE, TIME_NONE));
	if (!figure->timed)
		return NULL;
	/* No time passes after the last event. */
	int64_t end = MIN(saturating_add(figure->until, 1), own->schedule->selection->last_key);
	if (end <= figure->from)
		return NULL;
	uint64_t length = (uint64_t)end - (uint64_t)figure->from;
	own->layout = (struct load_layout){ figure->from, length, (uint32_t)MIN(length, COLUMNS) };
	TRY(cpu_load_choose_threads(own->plot.subject->engine, own->plot.subject->scope,
				    &own->layout));
	TRY(cpu_load_find(subject->engine, subject->scope, &own->layout, &own->cells));
	vector_for_each(cell, &own->cells.list)
		own->cpu_count += cell == own->cells.list.items || !is_same_cpu(cell - 1, cell);
	return NULL;
}

struct error *plot_cpus(const struct plot_subject *subject, struct buffer *out)
{
	AUTO(load_plot) own = { .schedule = subject->engine->schedule,
				.is_whole = !subject->scope->threads };
	row_plot_init(&own.plot, subject);
	struct figure *figure = &own.plot.figure;
	TRY(find_load(&own));
	const char *summary =
		own.cpu_count ? arena_printf(&figure->arena, "%s for %s",
					     word_count_of(&figure->arena, own.cpu_count, "CPU"),
					     word_duration(&figure->arena, own.layout.length))
			      : "No time on a CPU";
	TRY(row_plot_begin(&own.plot, NULL, summary,
			   "What each CPU did, from 0 to 100% of its time."));
	if (own.cpu_count) {
		draw_panels(&own);
		row_plot_end_panels(&own.plot);
		draw_key(&own);
	}
	figure_write(figure, style, out);
	return NULL;
}
