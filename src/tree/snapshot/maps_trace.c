#include "snapshot/maps_trace.h"

#include "engine/history.h"
#include "operand/operand.h"
#include "snapshot/snapshot.h"
#include "trace/shift.h"

static struct error *read_root(const struct snapshot_options *options, struct borrowed_maps **ret)
{
	static const struct shifts none;
	options->root->shifts = &none;
	AUTO(found_traces) found;
	found_traces_search(&found, options->root, NULL);
	AUTO_SNAPSHOT snapshot = NULL;
	TRY(snapshot_take(options, &found, NULL, &snapshot));
	struct engine *engine;
	TRY(snapshot_load_engine(snapshot, &engine));
	return borrowed_maps_create(engine, ret);
}

struct error *maps_trace_read(const char *path, const struct index_context *like,
			      struct borrowed_maps **ret)
{
	struct index_context context;
	index_context_init(&context, pool_threads(like->pool), like->cache_bytes);
	context.store = store_open(&(struct store_options){ 0 });
	struct snapshot_options options = { .context = &context,
					    .engine_options = { histories_create(0) } };
	struct error *err = operand_open(&(struct operand){ path }, &options.root);
	if (!err)
		err = read_root(&options, ret);
	histories_destroy(options.engine_options.histories);
	index_context_deinit(&context);
	root_close(options.root);
	return error_prefix(err, "maps=%s", path);
}
