#include "paths/plot_content.h"

struct error *content_of_plot(const struct node *node, struct row_source *rows, plot_fn *plot,
			      struct content **ret)
{
	/* A loss may have cost any row, so tests and threads do not narrow those that are marked.
	 */
	struct node unfiltered = *node;
	unfiltered.tests.count = unfiltered.thread_lists.count = 0;
	AUTO_SELECTION selection = NULL;
	AUTO_BUFFER text = { 0 };
	struct error *err = node_select(&unfiltered, &selection);
	if (!err)
		err = plot(&(struct plot_subject){ rows, selection, node->path }, &text);
	row_source_destroy(rows);
	if (!err)
		*ret = content_of_text(node->snapshot, &text);
	return err;
}
