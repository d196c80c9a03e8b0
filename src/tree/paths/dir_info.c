/* info/: the reports of report/report.c, the symbols, and each trace's metadata as text. */
#include <errno.h>

#include "paths/entries.h"
#include "paths/table_file.h"
#include "report/report.h"
#include "symbols/symbol_list.h"

/* The node's data is the trace, or NULL for the only one. */
static struct error *open_metadata(const struct node *node, struct content **ret)
{
	const struct trace *trace =
		node->data ? node->data : node->snapshot->trace_set->traces.items[0];
	struct buffer text = { 0 };
	trace_class_put_text(trace->schema->class, &text);
	*ret = content_of_text(node->snapshot, &text);
	return NULL;
}

static const struct file_ops metadata_file = { open_metadata };

/* In metadata/, the node's data is the directories that the path has passed, each with a slash. */
static struct error *lookup_metadata(struct node *node, char *name)
{
	AUTO_FREE char *path = xasprintf("%s%s", (const char *)node->data, name);
	vector_for_each(trace, &node->snapshot->trace_set->traces) {
		const char *rest = skip_prefix(path, (*trace)->name);
		if (rest && streq(rest, ".txt") && node_has_trace(node, *trace))
			return node_become_file(node, &metadata_file, *trace);
	}
	if (!node_has_traces_in(node, path, false))
		return no_such_entry();
	return node_become_directory(node, node->directory,
				     arena_printf(&node->arena, "%s/", path));
}

static struct error *list_metadata(const struct node *node, struct listing *listing)
{
	vector_for_each(trace, &node->snapshot->trace_set->traces) {
		const char *rest = skip_prefix((*trace)->name, node->data);
		if (rest && node_has_trace(node, *trace))
			listing_add_path(listing, rest, ".txt");
	}
	return NULL;
}

static const struct directory_ops metadata_directory = { .lookup = lookup_metadata,
							 .list = list_metadata,
							 .list_known = list_metadata };

/* The node's data is the report. */
static struct error *open_report(const struct node *node, struct content **ret)
{
	const struct report *report = node->data;
	AUTO_SELECTION selection = NULL;
	TRY(node_select(node, &selection));
	AUTO_BUFFER text = { 0 };
	struct host_clocks *clocks = NULL;
	if (!report->write)
		TRY(snapshot_host_clocks(node->snapshot, &clocks));
	TRY(report->write ? report->write(selection, &text)
			  : report->write_with_clocks(selection, clocks, &text));
	*ret = content_of_text(node->snapshot, &text);
	return NULL;
}

static const struct file_ops report_file = { open_report, .checks_tests = true };

static struct error *make_symbol_rows(const struct node *node, struct row_source **ret)
{
	struct engine *engine;
	TRY(snapshot_load_engine(node->snapshot, &engine));
	return symbol_list_rows(engine, ret);
}

static struct error *lookup_symbols(struct node *node, char *name)
{
	struct table_file *file = ARENA_NEW(&node->arena, struct table_file, 1);
	file->make_rows = make_symbol_rows;
	if (!table_file_cut_format(file, name) || !streq(name, "symbols"))
		return no_such_entry();
	if (!symbol_list_is_declared(snapshot_meanings(node->snapshot)))
		return error_create(ENOENT, "the trace has no code addresses; record them with "
					    "`lttng add-context -u -t ip`");
	/* It is of the whole trace, so that it joins with any narrowed events. */
	node->tests.count = 0;
	return node_become_table(node, file);
}

static struct error *lookup(struct node *node, char *name)
{
	for (size_t i = 0; i < report_count; i++) {
		if (streq(name, reports[i].name))
			return node_become_file(node, &report_file, &reports[i]);
	}
	return lookup_symbols(node, name);
}

static struct error *list(const struct node *node, struct listing *listing)
{
	for (size_t i = 0; i < report_count; i++)
		listing_add(listing, reports[i].name, false);
	if (symbol_list_is_declared(snapshot_meanings(node->snapshot)))
		listing_add(listing, "symbols.csv", false);
	return NULL;
}

static bool has_one_trace(const struct node *node)
{
	return node->snapshot->trace_set->traces.count == 1;
}

static bool has_several_traces(const struct node *node)
{
	return node->snapshot->trace_set->traces.count > 1;
}

static const struct fixed_entry entries[] = {
	{ "metadata.txt", .file = &metadata_file, .is_present = has_one_trace },
	{ "metadata", &metadata_directory, .is_present = has_several_traces, .data = "" },
	{ NULL },
};

const struct directory_ops info_directory = { entries, lookup, list, list };
