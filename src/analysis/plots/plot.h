/*
 * Plots of any row source. Each is one SVG, whose size and memory do not grow with the rows, and
 * whose bytes do not depend on the number of workers.
 */
#ifndef CTFFS_PLOTS_PLOT_H
#define CTFFS_PLOTS_PLOT_H

#include "rows/rows.h"
#include "select/selection.h"

struct engine;
struct row_scope;

struct plot_subject {
	const struct row_source *rows; /* with time_ns */
	struct selection *selection; /* has their streams and window; it need not be counted */
	const char *path; /* of the plot in the tree */
	/* In place of @rows, for a plot that asks the analyses itself. */
	struct engine *engine;
	const struct row_scope *scope;
};

typedef struct error *plot_fn(const struct plot_subject *subject, struct buffer *out);

/* The rate of the rows, and each numeric column over time. */
plot_fn plot_fields;

/* Their duration_ns over time and as a histogram. Those that are `doubtful` are kept apart. */
plot_fn plot_durations;

/* The same for spans that have not ended, which are drawn where they began. */
plot_fn plot_open_spans;

/* Each CPU's load over time, with the busiest threads. It takes no rows. */
plot_fn plot_cpus;

#endif
