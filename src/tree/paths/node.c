#include "paths/node.h"

#include <assert.h>
#include <errno.h>

#include "analyses/span_tests.h"
#include "engine/thread_test.h"

struct error *node_become_directory(struct node *node, const struct directory_ops *directory,
				    const void *data)
{
	node->directory = directory;
	node->data = data;
	return NULL;
}

struct error *node_become_file(struct node *node, const struct file_ops *file, const void *data)
{
	node->directory = NULL;
	node->file = file;
	node->data = data;
	return NULL;
}

struct error *no_such_entry(void)
{
	return error_create(ENOENT, "no such file or directory");
}

static bool has_entry(const struct node *node, const struct fixed_entry *entry)
{
	return !entry->is_present || entry->is_present(node);
}

static struct error *enter(struct node *node, char *name)
{
	const struct directory_ops *directory = node->directory;
	if (!directory)
		return error_create(ENOTDIR, "not a directory");
	for (const struct fixed_entry *entry = directory->entries; entry && entry->name; entry++) {
		if (!streq(entry->name, name))
			continue;
		if (!has_entry(node, entry) && entry->absence)
			return error_append(no_such_entry(), "; %s", entry->absence);
		if (!has_entry(node, entry))
			continue;
		node->ignores_losses |= entry->ignores_losses;
		node->needs_events |= entry->needs_events;
		return entry->file ? node_become_file(node, entry->file, entry->data)
				   : node_become_directory(node, entry->directory, entry->data);
	}
	return directory->lookup ? directory->lookup(node, name) : no_such_entry();
}

/* The one place where looking up a path refuses a test of where/. */
static struct error *check_tests(struct node *node)
{
	if (node->file && node->file->checks_tests)
		return NULL;
	const struct trace_index *trace_index = node->snapshot->trace_index;
	vector_for_each(test, &node->tests) {
		struct filter *filter = NULL;
		struct error *err = filter_create(trace_index->formats, test, 1, &filter);
		filter_destroy(filter);
		if (!err)
			continue;
		if (node->file || node->needs_events)
			return err;
		/* The path may yet lead to spans, whose rows have columns of their own. */
		TRY(span_tests_admit(trace_index, snapshot_engine(node->snapshot), *test, err));
		node->has_only_spans = true;
	}
	return NULL;
}

struct error *node_find(struct node *node, struct volume *volume, struct snapshot *snapshot,
			const char *path)
{
	*node = (struct node){ volume, snapshot_get(snapshot), &top_directory };
	node->streams = stream_set_of_all(snapshot->trace_set);
	AUTO_FREE char *copy = xstrdup(path);
	char *rest = copy;
	AUTO_BUFFER plain = { 0 };
	for (char *name; (name = strtok_r(rest, "/", &rest));) {
		if (streq(name, "."))
			continue;
		size_t test_count = node->tests.count;
		node->last_name = (size_t)(name - copy);
		buffer_printf(&plain, "%s%s", plain.length ? "/" : "", name);
		TRY(enter(node, name));
		node->is_test = node->tests.count > test_count;
	}
	assert(!node->directory != !node->file);
	/* Whichever of the two directories came first. */
	vector_for_each(list, &node->thread_lists)
		list->host = node->host;
	node->path = arena_strdup(&node->arena, buffer_string(&plain));
	return check_tests(node);
}

void node_deinit(struct node *node)
{
	free(node->tests.items);
	free(node->thread_lists.items);
	free(node->windows.items);
	arena_deinit(&node->arena);
	snapshot_put(node->snapshot);
}

void node_list_fixed(const struct node *node, struct listing *ret)
{
	for (const struct fixed_entry *entry = node->directory->entries; entry && entry->name;
	     entry++) {
		if (has_entry(node, entry) && (!entry->is_listed || entry->is_listed(node)) &&
		    !(entry->needs_events && node->has_only_spans))
			listing_add(ret, entry->name, entry->directory);
	}
}

struct error *node_list(const struct node *node, struct listing *ret)
{
	TRY(node_confirm(node));
	node_list_fixed(node, ret);
	if (node->directory->list)
		TRY(node->directory->list(node, ret));
	listing_sort(ret);
	return NULL;
}

bool node_has_traces_in(const struct node *node, const char *path, bool or_trace)
{
	vector_for_each(trace, &node->snapshot->trace_set->traces) {
		const char *rest = skip_prefix((*trace)->name, path);
		if (rest && (*rest == '/' || (or_trace && !*rest)) && node_has_trace(node, *trace))
			return true;
	}
	return false;
}

static struct error *narrow_keys(const struct node *node, int64_t *from, int64_t *until)
{
	vector_for_each(window, &node->windows)
		TRY(time_window_narrow(window, node->snapshot->trace_index, from, until));
	return NULL;
}

struct error *node_find_keys(const struct node *node, int64_t *from, int64_t *until)
{
	*from = INT64_MIN;
	*until = INT64_MAX;
	return narrow_keys(node, from, until);
}

static void narrow_streams(const struct node *node, const struct meanings *meanings,
			   struct row_scope *scope)
{
	const struct trace_set *trace_set = node->snapshot->trace_set;
	scope->streams = xcalloc(trace_set->streams.count, sizeof(*scope->streams));
	scope->traces = xcalloc(meanings->trace_count, sizeof(*scope->traces));
	for (size_t i = 0; i < trace_set->streams.count; i++)
		scope->streams[i] = node_has_stream(node, trace_set->streams.items[i]);
	for (size_t i = 0; i < meanings->trace_count; i++)
		scope->traces[i] = node_has_trace(node, meanings->traces[i].trace);
}

struct error *node_find_scope(const struct node *node, struct engine **engine,
			      struct row_scope *ret)
{
	*ret = SCOPE_ALL;
	TRY(narrow_keys(node, &ret->from, &ret->until));
	TRY(snapshot_load_engine(node->snapshot, engine));
	if (node_picks_streams(node))
		narrow_streams(node, (*engine)->meanings, ret);
	if (!node->thread_lists.count)
		return NULL;
	return thread_choice_create((*engine)->schedule, node->thread_lists.items,
				    node->thread_lists.count, &ret->threads);
}

struct error *node_confirm(const struct node *node)
{
	struct engine *engine;
	AUTO(row_scope) scope = SCOPE_ALL;
	return node->thread_lists.count ? node_find_scope(node, &engine, &scope) : NULL;
}

/* A selection that is shared already has a test of its own, which is then the one to prepare. */
static struct error *select_threads(const struct node *node, struct criteria *criteria,
				    struct selection **ret)
{
	struct engine *engine;
	TRY(snapshot_load_engine(node->snapshot, &engine));
	/* The threads of one stream's events depend on the switches in others. */
	criteria->until = MIN(criteria->until, engine->schedule->selection->until);
	criteria->event_test =
		thread_test_create(engine, node->thread_lists.items, node->thread_lists.count,
				   criteria->from, criteria->until);
	AUTO_SELECTION selection = NULL;
	struct error *err = snapshot_select(node->snapshot, criteria, &selection);
	event_test_put(criteria->event_test);
	TRY(err);
	struct event_test *test = filter_event_test(selection->filter);
	TRY(test->ops->prepare(test));
	*ret = selection_get(selection);
	return NULL;
}

static struct error *select_until(const struct node *node, int64_t until, struct selection **ret)
{
	struct criteria criteria = { node_picks_streams(node) ? &node->streams : NULL, INT64_MIN,
				     until, node->tests.items, node->tests.count };
	TRY(narrow_keys(node, &criteria.from, &criteria.until));
	return node->thread_lists.count ? select_threads(node, &criteria, ret)
					: snapshot_select(node->snapshot, &criteria, ret);
}

struct error *node_select(const struct node *node, struct selection **ret)
{
	int64_t until = INT64_MAX;
	if (!node->streams.is_one_stream)
		TRY(snapshot_watermark(node->snapshot, &until));
	return select_until(node, until, ret);
}

struct error *node_select_unmerged(const struct node *node, struct selection **ret)
{
	return select_until(node, INT64_MAX, ret);
}
