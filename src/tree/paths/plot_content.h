/* An open file that is a plot of rows. */
#ifndef CTFFS_PATHS_PLOT_CONTENT_H
#define CTFFS_PATHS_PLOT_CONTENT_H

#include "paths/node.h"
#include "plots/plot.h"

/* It fills in the selection and the path of @subject. */
struct error *content_of_subject(const struct node *node, struct plot_subject subject,
				 plot_fn *plot, struct content **ret);

/* Takes over @rows, which are those of @node, even if it fails. */
struct error *content_of_plot(const struct node *node, struct row_source *rows, plot_fn *plot,
			      struct content **ret);

#endif
