/* profile/critical-path: as a table, and folded into chains of who waited for whom. */
#include "analyses/critical_path.h"
#include "analyses/registry.h"
#include "analyses/states.h"
#include "base/interrupt.h"
#include "base/limits.h"
#include "engine/folded.h"
#include "engine/stack_tree.h"

/* The table. A part is a chapter. */

enum { COLUMN_TRACE = 3 };

static const struct row_column columns[] = {
	{ "time_ns", ROW_INT64, .required = true, .has_bounds = true },
	{ "rel_ns", ROW_INT64, .required = true, .has_bounds = true },
	{ "duration_ns", ROW_INT64, .required = true, .has_bounds = true },
	[COLUMN_TRACE] = { "trace", ROW_TEXT, .required = true },
	{ "name", ROW_TEXT, .required = true, .names = path_kind_names,
	  ARRAY_SIZE(path_kind_names) },
	{ "tid", ROW_INT64, .required = true },
	{ "pid", ROW_INT64 },
	{ "comm", ROW_TEXT },
	{ "doubtful", ROW_BOOL, .required = true },
};

struct path_rows {
	struct row_source source;
	struct critical_path path;
	const struct thread_table *threads;
	struct row_column columns[ARRAY_SIZE(columns)];
	const char *trace_names[];
};

struct producer {
	struct path_sink sink;
	const struct path_rows *rows;
	struct row_sink *next;
};

static bool give_row(struct path_sink *sink, const struct path_row *row)
{
	const struct producer *producer = CONTAINER_OF(sink, struct producer, sink);
	const struct thread_table *threads = producer->rows->threads;
	const struct datum values[ARRAY_SIZE(columns)] = {
		datum_signed(row->begin),
		datum_difference(row->begin, producer->rows->source.trace_index->origin),
		datum_difference(row->end, row->begin),
		datum_name(thread_at(threads, row->thread)->trace),
		datum_name(row->kind),
		datum_signed(row->identity->tid),
		datum_id(identity_pid(threads, row->identity)),
		datum_text(identity_name(threads, row->identity)),
		datum_bool(row->is_doubtful),
	};
	return producer->next->take(producer->next, values);
}

static struct error *produce(const struct row_source *source, size_t part, struct row_sink *sink)
{
	const struct path_rows *rows = CONTAINER_OF(source, const struct path_rows, source);
	struct producer producer = { { give_row }, rows, sink };
	return critical_path_walk(&rows->path, rows->path.first_chapter + part, &producer.sink);
}

static uint64_t part_hash(const struct row_source *source, size_t part)
{
	return hash_u64(CONTAINER_OF(source, const struct path_rows, source)->path.hash, part);
}

static void destroy(struct row_source *source)
{
	struct path_rows *rows = CONTAINER_OF(source, struct path_rows, source);
	critical_path_deinit(&rows->path);
	free(rows);
}

static struct error *make_rows(struct engine *engine, const struct row_scope *scope,
			       struct row_source **ret)
{
	static const struct row_source_ops ops = { produce, part_hash, destroy };
	const struct meanings *meanings = engine->meanings;
	struct path_rows *rows = xmalloc(sizeof(*rows) + meanings->trace_count * sizeof(char *));
	struct error *err = critical_path_init(&rows->path, engine, scope);
	if (err) {
		destroy(&rows->source);
		return err;
	}
	for (size_t i = 0; i < meanings->trace_count; i++)
		rows->trace_names[i] = trace_label(meanings->traces[i].trace);
	memcpy(rows->columns, columns, sizeof(columns));
	rows->columns[COLUMN_TRACE].names = rows->trace_names;
	rows->columns[COLUMN_TRACE].name_count = meanings->trace_count;
	rows->threads = &engine->schedule->threads;
	rows->source = (struct row_source){ &ops, schedule_index(engine->schedule), rows->columns,
					    ARRAY_SIZE(columns),
					    rows->path.end_chapter - rows->path.first_chapter };
	*ret = &rows->source;
	return NULL;
}

/* Folded */

struct folding {
	struct critical_path path;
	pthread_mutex_t mutex; /* over the whole */
	struct stack_tree whole;
};

static void folding_deinit(struct folding *folding)
{
	critical_path_deinit(&folding->path);
	stack_tree_deinit(&folding->whole);
}

/* One chapter's. */
struct folder {
	struct path_sink sink;
	const struct thread_table *threads;
	struct stack_tree tree;
};

static void folder_deinit(struct folder *folder)
{
	stack_tree_deinit(&folder->tree);
}

/* Of a chain that is too long, it keeps the first waiters and the last thread. */
static bool fold_row(struct path_sink *sink, const struct path_row *row)
{
	struct folder *folder = CONTAINER_OF(sink, struct folder, sink);
	struct stack_tree *tree = &folder->tree;
	size_t count = MIN(row->waiter_count, LIMIT_STACK_DEPTH);
	uint32_t node = 0;
	for (size_t i = 0; i <= count; i++) {
		if (i == count && count < row->waiter_count)
			node = stack_tree_child(tree, node, text_of("[more]"));
		uint32_t thread = i < count ? row->waiters[i] : row->thread;
		node = stack_tree_child(tree, node, folded_thread_name(folder->threads, thread));
		if (!i && row->is_doubtful)
			node = stack_tree_child(tree, node, text_of(DOUBTFUL_FRAME));
	}
	node = stack_tree_child(tree, node, text_of(path_kind_names[row->kind]));
	tree->nodes.items[node - 1].self_ns += (wide_int)row->end - row->begin;
	return tree->nodes.count <= LIMIT_STACKS;
}

static struct error *fold_chapter(void *arg, size_t index)
{
	struct folding *folding = arg;
	const struct critical_path *path = &folding->path;
	AUTO(folder) folder = { { fold_row }, &path->index->plan.engine->schedule->threads };
	TRY(critical_path_walk(path, path->first_chapter + index, &folder.sink));
	AUTO_BUFFER saved = { 0 };
	stack_tree_save(&folder.tree, &saved);
	SCOPED_LOCK(&folding->mutex);
	return stack_tree_merge(&folding->whole, varint_reader(saved.data, saved.length));
}

static struct error *write_folded(struct engine *engine, const struct row_scope *scope,
				  struct buffer *out)
{
	AUTO(folding) folding = { .mutex = PTHREAD_MUTEX_INITIALIZER };
	const struct critical_path *path = &folding.path;
	TRY(critical_path_init(&folding.path, engine, scope));
	TRY(pool_for(engine_context(engine)->pool, path->end_chapter - path->first_chapter,
		     fold_chapter, &folding));
	return stack_tree_write(&folding.whole, out);
}

const struct summary critical_path_summary = {
	.name = "critical-path",
	.make_rows = make_rows,
	.needs = &states_tracker,
	.is_of_one_thread = true,
};
const struct summary folded_path_summary = {
	.name = "critical-path.folded",
	.write = write_folded,
	.needs = &states_tracker,
	.is_of_one_thread = true,
};
