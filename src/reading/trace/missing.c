#include "trace/missing.h"

#include <errno.h>
#include <inttypes.h>

#include "trace/grouping.h"

/* The chunks of a trace, counted from 1, in which a name first and last has a file. */
struct presence {
	size_t first, last;
	bool follows_all; /* as CHANNEL_N: every lower number has a file too */
};

/* Of one trace, empty files included. */
struct file_names {
	struct arena arena;
	struct map presences;
};

static void file_names_deinit(struct file_names *names)
{
	arena_deinit(&names->arena);
	map_deinit(&names->presences);
}

static void add_name(struct file_names *names, const char *name, size_t length, size_t chunk)
{
	void **slot = map_slot(&names->presences, name, length);
	if (!*slot)
		*slot = arena_memdup(&names->arena, &(struct presence){ chunk },
				     sizeof(struct presence));
	((struct presence *)*slot)->last = chunk;
}

static const struct found_trace *found_for(const struct found_traces *found_traces,
					   const struct chunk *chunk)
{
	return &found_traces->traces.items[chunk->found_index];
}

static bool have_same_names(const struct found_trace *a, const struct found_trace *b)
{
	return a->names_hash == b->names_hash && a->file_count == b->file_count;
}

static void gather_names(struct file_names *names, const struct trace *trace,
			 const struct found_traces *found_traces)
{
	for (size_t i = 0; i < trace->chunks.count; i++) {
		const struct found_trace *found = found_for(found_traces, trace->chunks.items[i]);
		/* A chunk between two like it is neither the first nor the last to have a name. */
		if (i && i + 1 < trace->chunks.count &&
		    have_same_names(found, found_for(found_traces, trace->chunks.items[i - 1])) &&
		    have_same_names(found, found_for(found_traces, trace->chunks.items[i + 1])))
			continue;
		for (size_t j = 0; j < found->file_count; j++) {
			const char *name = basename(found->files[j].name);
			add_name(names, name, strlen(name), i + 1);
			/* It may be one of a stream's rotated files. */
			add_name(names, name, file_stem_length(name), i + 1);
		}
	}
}

static void add_gone(struct trace_set *trace_set, struct chunk *chunk, const char *name)
{
	vector_push(&chunk->gone, arena_strdup(&trace_set->arena, name));
}

static void note_incomplete(struct trace_set *trace_set, struct chunk *chunk,
			    const struct found_trace *found)
{
	for (size_t i = 0; i < found->file_count; i++) {
		const struct found_file *mark = &found->files[i];
		size_t stem = mark->state.size ? 0 : incomplete_stem_length(basename(mark->name));
		if (!stem)
			continue;
		AUTO_FREE char *name = xstrndup(basename(mark->name), stem);
		problems_add(&trace_set->problems, mark->name, 0, "read the rest",
			     "this file says that events of %s are missing", name);
		const struct data_file *file = chunk_find_data(chunk, name);
		if (file && file->stream) {
			file->stream->is_incomplete = true;
		} else {
			chunk->trace->lacks_streams = true;
			add_gone(trace_set, chunk, name);
		}
	}
}

static void note_gone(struct trace_set *trace_set, struct trace *trace,
		      const struct file_names *names, const struct found_traces *found_traces)
{
	for (size_t i = 0; i < trace->chunks.count; i++) {
		const struct found_trace *found = found_for(found_traces, trace->chunks.items[i]);
		trace->lacks_streams |= found->has_other_files;
		note_incomplete(trace_set, trace->chunks.items[i], found);
		for (size_t j = 0; j < found->missing_count; j++) {
			const char *name = basename(found->missing[j]);
			problems_add(&trace_set->problems, found->missing[j], 0, "read the rest",
				     "the file is gone, though index/%s.idx names it", name);
			add_gone(trace_set, trace->chunks.items[i], name);
			/* Sequence numbers show a hole only between packets that are there. */
			const struct presence *others = map_get(&names->presences, name);
			trace->lacks_streams |=
				!others || others->first > i || others->last <= i + 1;
		}
	}
}

/* LTTng makes a file CHANNEL_N for each processor, even if it stays empty. */
static bool skips_number(struct file_names *names, const struct stream *stream)
{
	const char *file = data_file_base_name(stream->files.items[0]);
	AUTO_FREE char *name =
		xstrndup(file, stream->is_rotated ? file_stem_length(file) : strlen(file));
	size_t stem = file_stem_length(name);
	for (uint64_t number = name[stem] ? strtoull(name + stem + 1, NULL, 10) : 0; number--;) {
		AUTO_FREE char *lower = xasprintf("%.*s_%" PRIu64, (int)stem, name, number);
		struct presence *presence = map_get(&names->presences, lower);
		if (!presence || presence->follows_all)
			return !presence;
		presence->follows_all = true; /* or else the trace is known to lack streams */
	}
	return false;
}

void missing_note_streams(struct trace_set *trace_set, const struct found_traces *found_traces)
{
	struct stream *const *streams = trace_set->streams.items;
	size_t rank = 0; /* streams are in the order of their traces */
	vector_for_each(item, &trace_set->traces) {
		struct trace *trace = *item;
		trace->lacks_streams = trace_set->root->problems.list.count;
		AUTO(file_names) names = { 0 };
		gather_names(&names, trace, found_traces);
		note_gone(trace_set, trace, &names, found_traces);
		bool numbered = trace_class_is_from_lttng(trace->schema->class);
		for (; rank < trace_set->streams.count && streams[rank]->trace == trace; rank++)
			trace->lacks_streams |= numbered && skips_number(&names, streams[rank]);
	}
	vector_for_each(data_file, &trace_set->files)
		(*data_file)->chunk->trace->lacks_streams |= (*data_file)->unreadable;
}

static bool has_stream(const struct chunk *chunk)
{
	for (size_t i = 0; i < chunk->file_count; i++) {
		if (chunk->files[i].stream)
			return true;
	}
	return false;
}

/* What is wrong and what to do, in @arena; NULL if there is nothing below @chunk either. */
static const char *describe_data_below(const struct root *root, const struct chunk *chunk,
				       struct arena *arena)
{
	const char *below = search_file_below(root, chunk->directory, arena);
	if (!below)
		return NULL;
	if (streq(basename(below), "metadata"))
		return arena_printf(
			arena, "it has no data beside it, and hides %s: name that one's directory",
			below);
	return arena_printf(arena,
			    "it has no data beside it, but %s is below: to read that, name its"
			    " directory, and this file with -o metadata=FILE",
			    below);
}

struct error *missing_explain_data(struct trace_set *trace_set)
{
	const struct root *root = trace_set->root;
	if (trace_set->growing)
		return NULL;
	vector_for_each(chunk, &trace_set->chunks) {
		const char *what = has_stream(*chunk)
					   ? NULL
					   : describe_data_below(root, *chunk, &trace_set->arena);
		if (what && !trace_set->streams.count)
			return root_name_in_error(root, (*chunk)->metadata_name,
						  error_create(ENOENT, "%s", what));
		if (what)
			problems_add(&trace_set->problems, (*chunk)->metadata_name, 0,
				     "read nothing below it", "%s", what);
	}
	if (trace_set->streams.count)
		return NULL;
	vector_for_each(data_file, &trace_set->files) {
		if ((*data_file)->refusal)
			return root_name_in_error(
				root, (*data_file)->file.name,
				error_create(ENODATA, "%s", (*data_file)->refusal));
	}
	if (root->only_file && trace_set->files.count)
		return root_name_in_error(root, root->only_file,
					  error_create(EINVAL,
						       "it is no data stream that %s describes: "
						       "name a data file, or the trace's directory",
						       root->metadata_name));
	return NULL;
}
