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
static bool has_domain_directory(const struct found_traces *found)
{
	vector_for_each(directory, &found->directories) {
		const char *name = basename(*directory);
		if (streq(name, "ust") || streq(name, "kernel"))
			return true;
	}
	return false;
}

/* The name of the first trace that has no packet, "" if it has none, or NULL. */
static const char *find_without_packets(const struct trace_set *trace_set,
					const struct found_traces *found)
{
	vector_for_each(trace, &trace_set->traces) {
		if (awaits_packets(*trace))
			return (*trace)->name;
	}
	return !trace_set->traces.count && has_domain_directory(found) ? "" : NULL;
}

static void write_packet_hint(const char *name, struct buffer *out)
{
	buffer_printf(out, "LTTng has written no events%s", *name ? " to " : "");
	buffer_put_printable(out, name);
	buffer_puts(out, " yet; it waits until a sub-buffer is full, unless the channel was made"
			 " with `lttng enable-channel --switch-timer=500ms`\n");
}

static void write_metadata_hint(const char *name, struct buffer *out)
{
	buffer_puts(out, "the metadata file ");
	buffer_put_printable(out, name);
	buffer_puts(out, " is empty, so no event of that trace can be read yet; LTTng-UST may hold"
			 " it back until the program exits, unless the session was set up with"
			 " `lttng enable-channel --userspace --switch-timer=500ms metadata`\n");
}

void live_hint_write(const struct trace_set *trace_set, struct buffer *out)
{
	if (!trace_set->growing)
		return;
	AUTO(found_traces) found;
	found_traces_search(&found, trace_set->root, NULL);
	vector_for_each(trace, &found.traces) {
		if (!trace->metadata.state.size) {
			write_metadata_hint(trace->metadata.name, out);
			return;
		}
	}
	const char *name = find_without_packets(trace_set, &found);
	if (name)
		write_packet_hint(name, out);
}
