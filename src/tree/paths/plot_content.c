#include "paths/plot_content.h"

struct error *content_of_subject(const struct node *node, struct plot_subject subject,
				 plot_fn *plot, struct content **ret)
{
	/*
	 * A loss may have cost any row, so tests and threads do not narrow those that are marked.
	 */
	struct node unfiltered = *node;
	unfiltered.tests.count = unfiltered.thread_lists.count = 0;
	AUTO_SELECTION selection = NULL;
	AUTO_BUFFER text = { 0 };
	TRY(node_select(&unfiltered, &selection));
	subject.selection = selection;
	subject.path = node->path;
	TRY(plot(&subject, &text));
	*ret = content_of_text(node->snapshot, &text);
	return NULL;
}

struct error *content_of_plot(const struct node *node, struct row_source *rows, plot_fn *plot,
			      struct content **ret)
{
	struct error *err = content_of_subject(node, (struct plot_subject){ rows }, plot, ret);
	row_source_destroy(rows);
	return err;
}
