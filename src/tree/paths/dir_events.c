/* events/CLASS.EXT. Any class that is declared opens; those that occur are listed. */
#include "paths/dir_events.h"

#include "paths/entries.h"
#include "paths/events_file.h"
#include "paths/plot_content.h"
#include "rows/table_rows.h"

/* The node's data is the table. */
static struct error *open_plot(const struct node *node, struct content **ret)
{
	AUTO_SELECTION selection = NULL;
	TRY(node_select(node, &selection));
	struct row_source *rows;
	TRY(table_rows_create(selection, (struct table *)node->data, &rows));
	return content_of_plot(node, rows, plot_fields, ret);
}

/* Looks up CLASS.svg or CLASS.parquet, which are not listed. */
static struct error *lookup_unlisted(struct node *node, char *name)
{
	static const struct file_ops plot = { .open = open_plot, .checks_tests = true };
	char *dot = strrchr(name, '.');
	if (!dot || !streq(dot, ".svg"))
		return lookup_parquet_file(node, name);
	*dot = '\0';
	struct table *table = catalog_find_table(node->snapshot->trace_set->catalog, name);
	return table ? node_become_file(node, &plot, table) : no_such_entry();
}

static struct error *lookup(struct node *node, char *name)
{
	const struct extension *extension = cut_extension(name);
	if (!extension)
		return lookup_unlisted(node, name);
	struct table *table = catalog_find_table(node->snapshot->trace_set->catalog, name);
	return table ? node_become_events_file(node, extension, table) : no_such_entry();
}

struct error *list_occurring_tables(const struct node *node, struct listing *listing,
				    struct error *(*count)(struct selection *selection),
				    void (*add)(struct listing *listing, const char *name))
{
	AUTO_SELECTION selection = NULL;
	TRY(node_select(node, &selection));
	TRY(count(selection));
	vector_for_each(table, &node->snapshot->trace_set->catalog->tables) {
		if (selection->table_counts[(*table)->index])
			add(listing, (*table)->file_name);
	}
	return NULL;
}

static struct error *list(const struct node *node, struct listing *listing)
{
	/* Counts would do, but sizes are mostly asked for next, and would take a second pass. */
	return list_occurring_tables(node, listing, selection_measure, listing_add_events_files);
}

static struct error *list_declared(const struct node *node, struct listing *listing)
{
	vector_for_each(table, &node->snapshot->trace_set->catalog->tables) {
		listing_add_events_files(listing, (*table)->file_name);
		listing_add_path(listing, (*table)->file_name, ".svg");
	}
	return parquet_directory.list_known(node, listing);
}

const struct directory_ops events_directory = { .lookup = lookup,
						.list = list,
						.list_known = list_declared };
