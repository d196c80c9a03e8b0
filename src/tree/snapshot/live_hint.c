#include "snapshot/live_hint.h"

#include "trace/search.h"

static bool awaits_packets(const struct trace *trace)
{
	if (!trace_class_is_from_lttng(trace->schema->class))
		return false;
	vector_for_each(chunk, &trace->chunks) {
		for (size_t i = 0; i < (*chunk)->file_count; i++) {
			if ((*chunk)->files[i].stream)
				return false;
		}
	}
	return true;
}

/* Before there is metadata, a session is known by the directories of its domains. */
static bool has_domain_directory(const struct root *root)
{
	AUTO(found_traces) found;
	found_traces_search(&found, root, NULL);
	vector_for_each(directory, &found.directories) {
		const char *name = basename(*directory);
		if (streq(name, "ust") || streq(name, "kernel"))
			return true;
	}
	return false;
}

/* The name of the first trace that is still empty, "" if it has none, or NULL. */
static const char *find_empty(const struct trace_set *trace_set)
{
	vector_for_each(trace, &trace_set->traces) {
		if (awaits_packets(*trace))
			return (*trace)->name;
	}
	return !trace_set->traces.count && has_domain_directory(trace_set->root) ? "" : NULL;
}

void live_hint_write(const struct trace_set *trace_set, struct buffer *out)
{
	const char *name = trace_set->growing ? find_empty(trace_set) : NULL;
	if (!name)
		return;
	buffer_printf(out, "LTTng has written no events%s", *name ? " to " : "");
	buffer_put_printable(out, name);
	buffer_puts(out, " yet; it waits until a sub-buffer is full, unless the channel was made"
			 " with `lttng enable-channel --switch-timer=500ms`\n");
}
