/* spans/KIND.EXT, spans/BEGIN..END.EXT and spans/by/COLUMNS/BEGIN..END.EXT; also under open/. */
#include <errno.h>

#include "analyses/span_tests.h"
#include "engine/span_rows.h"
#include "paths/entries.h"
#include "paths/table_file.h"

/* The data of a directory on the way, which is NULL for spans/ itself. */
struct span_path {
	bool is_open;
	const char *columns;
};

struct span_file {
	struct table_file file;
	struct span_table *table;
	bool is_open;
};

static struct span_path path_of(const struct node *node)
{
	return node->data ? *(const struct span_path *)node->data : (struct span_path){ 0 };
}

static struct error *become(struct node *node, const struct directory_ops *directory,
			    struct span_path path)
{
	return node_become_directory(node, directory,
				     arena_memdup(&node->arena, &path, sizeof(path)));
}

static struct error *make_rows(const struct node *node, struct row_source **ret)
{
	const struct span_file *file = node->data;
	struct engine *engine;
	AUTO(row_scope) scope;
	TRY(node_find_scope(node, &engine, &scope));
	return (file->is_open ? open_rows_create : span_rows_create)(engine, file->table, &scope,
								     ret);
}

static struct error *lookup_table(struct node *node, char *name)
{
	struct span_path path = path_of(node);
	struct span_file *file = ARENA_NEW(&node->arena, struct span_file, 1);
	*file = (struct span_file){ { make_rows, path.is_open ? plot_open_spans : plot_durations },
				    .is_open = path.is_open };
	if (!table_file_cut_format(&file->file, name))
		return error_create(
			ENOENT, "a table of spans ends in .csv, .tsv, .jsonl, .parquet or .svg");
	if (!trace_set_has_clock(node->snapshot->trace_set))
		return error_create(EINVAL, "the trace has no clock");
	TRY(span_table_find(snapshot_engine(node->snapshot), path.columns, name, &file->table));
	return node_become_table(node, &file->file);
}

static struct error *list(const struct node *node, struct listing *listing)
{
	AUTO(span_tables) tables = { 0 };
	TRY(snapshot_listed_spans(node->snapshot, &tables));
	vector_for_each(table, &tables.list) {
		if (span_tests_suit(node->snapshot->trace_set, *table, node->tests.items,
				    node->tests.count))
			listing_add_table(listing, (*table)->path);
	}
	if (listing->entries.count && !path_of(node).is_open)
		listing_add(listing, "open", true);
	return NULL;
}

static struct error *lookup_columns(struct node *node, char *name)
{
	static const struct directory_ops columns = { .lookup = lookup_table };
	return become(
		node, &columns,
		(struct span_path){ path_of(node).is_open, arena_strdup(&node->arena, name) });
}

static struct error *lookup(struct node *node, char *name)
{
	static const struct directory_ops by = { .lookup = lookup_columns };
	if (streq(name, "open") && !path_of(node).is_open)
		return become(node, &spans_directory, (struct span_path){ true });
	return streq(name, "by") ? become(node, &by, path_of(node)) : lookup_table(node, name);
}

const struct directory_ops spans_directory = { .lookup = lookup, .list = list };
