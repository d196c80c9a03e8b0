#include "engine/folded.h"

#include "engine/reducer.h"
#include "engine/stack_tree.h"

struct folded {
	struct sum sum;
	struct stack_tree tree;
	struct id_map nodes; /* by thread, doubt and the hash of a name */
};

static struct folded *folded_of(struct sum *sum)
{
	return CONTAINER_OF(sum, struct folded, sum);
}

struct text folded_thread_name(const struct thread_table *threads, uint32_t thread)
{
	struct thread_identity last = thread_last_identity(threads, thread);
	struct text name = identity_name(threads, &last);
	if (!name.length)
		name = process_name(threads, identity_process(threads, &last));
	return name.length ? name : text_of("[unknown]");
}

static uint32_t add_stack(struct folded *folded, const struct span_row *row)
{
	struct stack_tree *tree = &folded->tree;
	uint32_t node = stack_tree_child(
		tree, 0,
		folded_thread_name(&sum_schedule(&folded->sum)->threads, row->span->thread));
	if (row->is_doubtful)
		node = stack_tree_child(tree, node, text_of(DOUBTFUL_FRAME));
	struct text frames = span_row_name(row);
	for (size_t at = 0; at < frames.length; at += strlen(frames.bytes + at) + 1)
		node = stack_tree_child(tree, node, text_of(frames.bytes + at));
	return node;
}

static uint32_t find_stack(struct folded *folded, const struct span_row *row)
{
	if (!row->run)
		return add_stack(folded, row);
	const struct folded_rows *rows = folded->sum.reduction->settings;
	struct id_entry *entry =
		id_map_entry(&folded->nodes,
			     (struct id_key){ (uint64_t)row->span->thread << 1 | row->is_doubtful,
					      rows->hash_name(row) });
	uint32_t node = entry->value;
	if (unlikely(!node))
		id_map_set(&folded->nodes, entry, node = add_stack(folded, row));
	return node;
}

static void add_row(struct sum *sum, const struct span_row *row)
{
	const struct folded_rows *rows = sum->reduction->settings;
	int64_t until = row->outcome == SPAN_ENDED ? row->end_key : INT64_MIN;
	if (rows->counts_until)
		until = rows->counts_until(sum_schedule(sum), row);
	int64_t ns = sum_clip(sum, row->span->begin.key, until);
	if (!ns)
		return;
	uint32_t node = find_stack(folded_of(sum), row);
	folded_of(sum)->tree.nodes.items[node - 1].self_ns += ns;
}

static void save(struct sum *sum, struct buffer *out)
{
	stack_tree_save(&folded_of(sum)->tree, out);
}

static void merge(struct sum *sum, struct varint_reader in)
{
	sum->error = stack_tree_merge(&folded_of(sum)->tree, in);
}

static void deinit(struct sum *sum)
{
	stack_tree_deinit(&folded_of(sum)->tree);
	id_map_deinit(&folded_of(sum)->nodes);
}

struct error *folded_write(struct engine *engine, const struct folded_rows *rows,
			   const struct row_scope *scope, struct buffer *out)
{
	static const struct reducer reducer = {
		.name = "folded",
		.version = 1,
		.size = sizeof(struct folded),
		.reach = ROWS_THAT_OVERLAP,
		.add_row = add_row,
		.save = save,
		.merge = merge,
		.deinit = deinit,
	};
	struct span_table *table = engine_table_of(engine, rows->tracker);
	if (!span_table_is_declared(table))
		return NULL;
	AUTO(plan) plan;
	TRY(plan_init(&plan, engine, &table, 1));
	struct folded folded = { 0 };
	/* Any later event may rename a thread. */
	struct error *err =
		reduce(&(struct reduction){ &reducer, &plan, scope, rows, engine->schedule->hash },
		       &folded.sum);
	if (!err)
		err = stack_tree_write(&folded.tree, out);
	deinit(&folded.sum);
	return err;
}
