/* parquet/CLASS.parquet. Any class that is declared opens; those that occur are listed. */
#include "parquet/parquet.h"
#include "paths/dir_events.h"
#include "paths/entries.h"
#include "paths/parts_content.h"

static const char suffix[] = ".parquet";

static struct error *open_table(const struct node *node, struct content **ret)
{
	AUTO_SELECTION selection = NULL;
	TRY(node_select(node, &selection));
	struct parts *parts;
	TRY(parquet_parts_of_table(selection, (struct table *)node->data, &parts));
	return content_of_parts(node, parts, ret);
}

struct error *lookup_parquet_file(struct node *node, char *name)
{
	static const struct file_ops file = { .open = open_table, .checks_tests = true };
	char *dot = strrchr(name, '.');
	if (!dot || !streq(dot, suffix))
		return no_such_entry();
	*dot = '\0';
	struct table *table = catalog_find_table(node->snapshot->trace_set->catalog, name);
	return table ? node_become_file(node, &file, table) : no_such_entry();
}

static void add_file(struct listing *listing, const char *name)
{
	listing_add_path(listing, name, suffix);
}

static struct error *list(const struct node *node, struct listing *listing)
{
	return list_occurring_tables(node, listing, selection_count, add_file);
}

static struct error *list_declared(const struct node *node, struct listing *listing)
{
	vector_for_each(table, &node->snapshot->trace_set->catalog->tables)
		add_file(listing, (*table)->file_name);
	return NULL;
}

const struct directory_ops parquet_directory = { .lookup = lookup_parquet_file,
						 .list = list,
						 .list_known = list_declared };
