/* spans/KIND.EXT, spans/BEGIN..END.EXT and spans/by/COLUMNS/BEGIN..END.EXT. */
#include <errno.h>

#include "parquet/parquet.h"
#include "paths/entries.h"
#include "paths/parts_content.h"
#include "paths/plot_content.h"
#include "rows/row_filter.h"
#include "rows/row_text.h"
#include "snapshot/shared_spans.h"
#include "spans/span_columns.h"
#include "spans/span_rows.h"

static const struct format {
	const char *suffix;
	enum style style;
	bool is_parquet, is_plot;
} formats[] = {
	{ ".csv", STYLE_CSV },	     { ".tsv", STYLE_TSV },
	{ ".jsonl", STYLE_JSON },    { ".parquet", .is_parquet = true },
	{ ".svg", .is_plot = true }, /* last, and not listed */
};

/* The node's data. */
struct span_file {
	struct span_table table;
	const struct format *format;
};

static struct error *make_rows(const struct node *node, struct row_source **ret)
{
	const struct span_file *file = node->data;
	struct span_criteria criteria = { node->stream, .thread_lists = node->thread_lists.items,
					  node->thread_lists.count };
	TRY(node_find_keys(node, &criteria.from, &criteria.until));
	AUTO_SPAN_HISTORY history = NULL;
	TRY(snapshot_span_history(node->snapshot, &file->table, 1, &history));
	TRY(span_rows_create(history, &criteria, ret));
	struct error *err = row_source_filter(ret, node->tests.items, node->tests.count);
	if (err)
		row_source_destroy(*ret);
	return err;
}

static struct error *open_plot(const struct node *node, struct content **ret)
{
	struct row_source *rows;
	TRY(make_rows(node, &rows));
	return content_of_plot(node, rows, plot_durations, ret);
}

static struct error *make_parts(const struct node *node, struct parts **ret)
{
	const struct span_file *file = node->data;
	struct row_source *rows;
	TRY(make_rows(node, &rows));
	if (file->format->is_parquet)
		return parquet_parts(rows, ret);
	*ret = row_text_parts(rows, file->format->style);
	return NULL;
}

static struct error *open_table(const struct node *node, struct content **ret)
{
	struct parts *parts;
	TRY(make_parts(node, &parts));
	return content_of_parts(node, parts, ret);
}

static struct error *write_table(const struct node *node, const struct sink *sink)
{
	struct parts *parts;
	TRY(make_parts(node, &parts));
	struct error *err = parts_write_all(parts, sink);
	parts_destroy(parts);
	return err;
}

static const struct format *cut_format(char *name)
{
	char *dot = strrchr(name, '.');
	for (size_t i = 0; dot && i < ARRAY_SIZE(formats); i++) {
		if (streq(dot, formats[i].suffix)) {
			*dot = '\0';
			return &formats[i];
		}
	}
	return NULL;
}

/* The node's data are the COLUMNS that it is under, or NULL. */
static struct error *lookup_table(struct node *node, char *name)
{
	static const struct file_ops ops = { open_table, write_table, .checks_tests = true };
	static const struct file_ops plot = { open_plot, .checks_tests = true };
	struct span_file *file = ARENA_NEW(&node->arena, struct span_file, 1);
	file->format = cut_format(name);
	if (!file->format)
		return error_create(
			ENOENT, "a table of spans ends in .csv, .tsv, .jsonl, .parquet or .svg");
	const struct trace_set *trace_set = node->snapshot->trace_set;
	if (!trace_set_has_clock(trace_set))
		return error_create(EINVAL, "the trace has no clock");
	TRY(span_table_find(&node->arena, trace_set->catalog, snapshot_meanings(node->snapshot),
			    node->data, name, &file->table));
	return node_become_file(node, file->format->is_plot ? &plot : &ops, file);
}

static struct error *list(const struct node *node, struct listing *listing)
{
	AUTO(span_tables) tables = { 0 };
	TRY(snapshot_listed_spans(node->snapshot, &tables));
	vector_for_each(table, &tables.list) {
		if (node->tests.count && !span_columns_suit(node->snapshot->trace_index, table,
							    node->tests.items, node->tests.count))
			continue;
		for (size_t i = 0; !formats[i].is_plot; i++)
			listing_add_path(listing, table->path, formats[i].suffix);
	}
	return NULL;
}

static struct error *lookup_columns(struct node *node, char *name)
{
	static const struct directory_ops columns = { .lookup = lookup_table };
	return node_become_directory(node, &columns, arena_strdup(&node->arena, name));
}

static struct error *lookup(struct node *node, char *name)
{
	static const struct directory_ops by = { .lookup = lookup_columns };
	return streq(name, "by") ? node_become_directory(node, &by, NULL)
				 : lookup_table(node, name);
}

const struct directory_ops spans_directory = { .lookup = lookup, .list = list };
