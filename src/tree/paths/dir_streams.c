/*
 * streams/STREAM.EXT and streams/STREAM/. With several traces, STREAM begins with its trace's
 * directories. The node's data is those that the path has passed, each with a slash.
 */
#include "paths/entries.h"
#include "paths/events_file.h"

static struct error *lookup(struct node *node, char *name)
{
	const struct trace_set *trace_set = node->snapshot->trace_set;
	AUTO_FREE char *path = xasprintf("%s%s", (const char *)node->data, name);
	AUTO_FREE char *stem = xstrdup(path);
	const struct extension *extension = cut_extension(stem);
	const struct stream *stream = map_get(&trace_set->streams_by_name, stem);
	if (!(stream && extension) && trace_set->traces.count > 1 &&
	    node_has_traces_in(node, path, true))
		return node_become_directory(node, node->directory,
					     arena_printf(&node->arena, "%s/", path));
	if (!stream) {
		/* What looked like an extension may be part of its name. */
		stream = map_get(&trace_set->streams_by_name, path);
		extension = NULL;
	}
	if (!stream || !node_has_stream(node, stream))
		return no_such_entry();
	node->streams = stream_set_of_one(trace_set, stream);
	return node_become_narrowed(node, extension);
}

static struct error *list(const struct node *node, struct listing *listing)
{
	if (node->has_only_spans)
		return NULL;
	vector_for_each(stream, &node->snapshot->trace_set->streams) {
		const char *rest = skip_prefix((*stream)->name, node->data);
		if (rest && node_has_stream(node, *stream))
			listing_add_events_files(listing, rest);
	}
	return NULL;
}

const struct directory_ops streams_directory = { .lookup = lookup,
						 .list = list,
						 .list_known = list };
