/* A file that has the rows of a row source, in the format that its extension names. */
#ifndef CTFFS_PATHS_TABLE_FILE_H
#define CTFFS_PATHS_TABLE_FILE_H

#include "paths/node.h"
#include "plots/plot.h"

/* The node's data begins with one. */
struct table_file {
	struct error *(*make_rows)(const struct node *node, struct row_source **ret);
	plot_fn *plot; /* optional */
	const struct table_format *format;
};

/* Sets the format, and cuts its extension off @name. False if it has none. */
bool table_file_cut_format(struct table_file *file, char *name);

/* The path's tests pick its rows. @file is in the node's arena. */
struct error *node_become_table(struct node *node, const struct table_file *file);

/* In each format but the plot. */
void listing_add_table(struct listing *listing, const char *name);

#endif
