/* profile/: where the time of the trace, of a window or of some threads went. */
#include <malloc.h>

#include "analyses/cpu_time.h"
#include "paths/entries.h"
#include "paths/plot_content.h"
#include "paths/table_file.h"

struct summary_file {
	struct table_file file;
	const struct summary *summary;
};

static struct error *make_rows(const struct node *node, struct row_source **ret)
{
	const struct summary_file *file = node->data;
	struct engine *engine;
	AUTO(row_scope) scope;
	TRY(node_find_scope(node, &engine, &scope));
	struct error *err = file->summary->make_rows(engine, &scope, ret);
	/* A sum is many small blocks, whose pages would otherwise stay with the process. */
	malloc_trim(0);
	return err;
}

static struct error *open_text(const struct node *node, struct content **ret)
{
	const struct summary *summary = node->data;
	struct engine *engine;
	AUTO(row_scope) scope;
	TRY(node_find_scope(node, &engine, &scope));
	AUTO_BUFFER text = { 0 };
	TRY(summary->write(engine, &scope, &text));
	*ret = content_of_text(node->snapshot, &text);
	return NULL;
}

static struct error *check_needs(const struct node *node, const struct summary *summary)
{
	struct engine *engine = snapshot_engine(node->snapshot);
	return summary->needs ? span_table_require(engine_table_of(engine, summary->needs),
						   engine->meanings, summary->name)
			      : NULL;
}

static struct error *lookup(struct node *node, char *name)
{
	static const struct file_ops text = { open_text };
	struct engine *engine = snapshot_engine(node->snapshot);
	if (streq(name, "cpus.svg"))
		TRY(span_table_require(engine_table_of(engine, &cpu_time_tracker), engine->meanings,
				       name));
	struct summary_file *file = ARENA_NEW(&node->arena, struct summary_file, 1);
	file->file.make_rows = make_rows;
	bool is_table = table_file_cut_format(&file->file, name);
	for (const struct summary *const *summary = summaries; *summary; summary++) {
		if (!streq(name, (*summary)->name) || is_table != !!(*summary)->make_rows)
			continue;
		TRY(check_needs(node, file->summary = *summary));
		return is_table ? node_become_table(node, &file->file)
				: node_become_file(node, &text, *summary);
	}
	return no_such_entry();
}

static bool is_under_threads(const struct node *node)
{
	vector_for_each(chosen, &node->thread_lists) {
		if (!chosen->of_processes)
			return true;
	}
	return false;
}

static struct error *list(const struct node *node, struct listing *listing)
{
	for (const struct summary *const *summary = summaries; *summary; summary++) {
		struct error *refusal = check_needs(node, *summary);
		if (!refusal && (!(*summary)->is_of_one_thread || is_under_threads(node)))
			listing_add_path(listing, (*summary)->name,
					 (*summary)->make_rows ? ".csv" : "");
		error_destroy(refusal);
	}
	return NULL;
}

static struct error *open_cpus_plot(const struct node *node, struct content **ret)
{
	struct engine *engine;
	AUTO(row_scope) scope;
	TRY(node_find_scope(node, &engine, &scope));
	return content_of_subject(node, (struct plot_subject){ .engine = engine, .scope = &scope },
				  plot_cpus, ret);
}

static bool has_switches(const struct node *node)
{
	return span_table_is_declared(
		engine_table_of(snapshot_engine(node->snapshot), &cpu_time_tracker));
}

static const struct file_ops cpus_plot = { open_cpus_plot };

static const struct fixed_entry entries[] = {
	{ "cpus.svg", .file = &cpus_plot, has_switches },
	{ "timeline.pftrace", .file = &timeline_file },
	{ NULL },
};

const struct directory_ops profile_directory = { entries, lookup, list, list };
