#include "trace/grouping.h"

#include <inttypes.h>

#include "base/name.h"
#include "event/time.h"
#include "trace/search.h"

static const char *or_empty(const char *text)
{
	return text ? text : "";
}

static int compare_directories(const void *a, const void *b)
{
	return strcmp((*(struct chunk *const *)a)->directory,
		      (*(struct chunk *const *)b)->directory);
}

/* Chunks of one identity come together, the one with the most classes first. */
static int compare_chunks(const void *left, const void *right)
{
	const struct chunk *a = *(struct chunk *const *)left, *b = *(struct chunk *const *)right;
	int order = COMPARE(a->metadata.identity, b->metadata.identity);
	if (!order)
		order = COMPARE(b->metadata.class_count, a->metadata.class_count);
	return order ? order : compare_directories(left, right);
}

/* This orders simultaneous events, as Babeltrace 2.1 does. */
static int compare_traces(const void *left, const void *right)
{
	const struct trace *a = *(struct trace *const *)left, *b = *(struct trace *const *)right;
	int order = strcmp(or_empty(trace_class_environment_text(a->schema->class, "hostname")),
			   or_empty(trace_class_environment_text(b->schema->class, "hostname")));
	return order ? order : compare_directories(a->chunks.items, b->chunks.items);
}

static size_t common_length(const char *a, const char *b)
{
	size_t length = 0;
	while (a[length] && a[length] == b[length])
		length++;
	return length;
}

struct grouper {
	struct trace_set *trace_set;
	struct metadata_loader *loader;
	struct map verdicts; /* by the hashes of a trace's schema and of a chunk's */
};

enum verdict { VERDICT_UNKNOWN, VERDICT_COVERS, VERDICT_DIFFERS };

static void **verdict_slot(struct grouper *grouper, const struct trace *trace, uint64_t hash)
{
	const uint64_t key[] = { trace->schema->hash, hash };
	void **slot = map_slot(&grouper->verdicts, key, sizeof(key));
	if (hash == trace->schema->hash)
		*slot = (void *)VERDICT_COVERS;
	return slot;
}

/* Parses the chunk's metadata again only if earlier answers do not imply this one. */
static struct error *trace_covers(struct grouper *grouper, const struct trace *trace,
				  struct chunk *chunk, bool *ret)
{
	struct metadata_file *file = &chunk->metadata;
	void **verdict = verdict_slot(grouper, trace, file->hash);
	if (!file->schema &&
	    (uintptr_t)*verdict_slot(grouper, trace, file->covered_by) == VERDICT_COVERS)
		*verdict = (void *)VERDICT_COVERS;
	if (!*verdict) {
		TRY(metadata_loader_restore(grouper->loader, chunk->metadata_name, file));
		*verdict = schema_covers(trace->schema, file->schema) ? (void *)VERDICT_COVERS
								      : (void *)VERDICT_DIFFERS;
	}
	*ret = (uintptr_t)*verdict == VERDICT_COVERS;
	return NULL;
}

/*
 * Some tracers give every run the same UUID, so the metadata must agree too. An early chunk may
 * lack the classes in which two runs differ, and then goes with the nearest by directory.
 */
static struct error *find_trace(struct grouper *grouper, struct chunk *chunk, struct trace **ret)
{
	const struct trace_set *trace_set = grouper->trace_set;
	const size_t most_tries = 64;
	size_t best_length = 0;
	for (size_t i = 1; i <= MIN(trace_set->traces.count, most_tries); i++) {
		struct trace *trace = trace_set->traces.items[trace_set->traces.count - i];
		if (trace->main_chunk->metadata.identity != chunk->metadata.identity)
			break;
		size_t length = common_length(trace->main_chunk->directory, chunk->directory);
		bool covers = false;
		if (!*ret || length > best_length)
			TRY(trace_covers(grouper, trace, chunk, &covers));
		if (covers) {
			*ret = trace;
			best_length = length;
		}
	}
	return NULL;
}

static struct error *place_chunk(struct grouper *grouper, struct chunk *chunk)
{
	struct metadata_file *file = &chunk->metadata;
	struct trace *trace = NULL;
	if (file->identity)
		TRY(find_trace(grouper, chunk, &trace));
	if (trace) {
		metadata_file_drop_schema(file, trace->schema->hash);
		/* That costs nothing, and gives the file a lineage if it grows. */
		if (file->hash == trace->schema->hash)
			file->schema = schema_get(trace->main_chunk->metadata.schema);
	} else {
		TRY(metadata_loader_restore(grouper->loader, chunk->metadata_name, file));
		trace = ARENA_NEW(&grouper->trace_set->arena, struct trace, 1);
		*trace = (struct trace){ .main_chunk = chunk, .schema = file->schema };
		vector_push(&grouper->trace_set->traces, trace);
	}
	chunk->trace = trace;
	vector_push(&trace->chunks, chunk);
	return NULL;
}

static void place_chunks(struct trace_set *trace_set, struct metadata_loader *loader)
{
	struct grouper grouper = { trace_set, loader };
	size_t kept = 0;
	vector_sort(&trace_set->chunks, compare_chunks);
	vector_for_each(chunk, &trace_set->chunks) {
		struct error *err = place_chunk(&grouper, *chunk);
		if (err) {
			trace_set_leave_out(trace_set, (*chunk)->metadata_name, err);
			metadata_file_deinit(&(*chunk)->metadata);
		} else {
			trace_set->chunks.items[kept++] = *chunk;
		}
		error_destroy(err);
	}
	trace_set->chunks.count = kept;
	map_deinit(&grouper.verdicts);
}

struct path {
	VECTOR(char *) parts;
};

DEFINE_VECTOR_DEINIT(path, parts);

/* Without LTTng's chunk directories, so that a stream keeps its name when its session rotates. */
static struct path split_directory(struct arena *arena, const char *directory)
{
	struct path path = { 0 };
	char *rest = arena_strdup(arena, directory);
	for (char *part; (part = strtok_r(rest, "/", &rest));) {
		if (!names_chunk(part))
			vector_push(&path.parts, part);
		else if (path.parts.count && streq(*vector_last(&path.parts), "archives"))
			path.parts.count--;
	}
	return path;
}

static void put_path(struct buffer *out, const struct path *path)
{
	vector_for_each(part, &path->parts) {
		buffer_puts(out, out->length ? "/" : "");
		name_escape(out, *part, strlen(*part));
	}
}

char *directory_name_in_tree(const char *directory)
{
	AUTO(arena) scratch = { 0 };
	AUTO(path) path = split_directory(&scratch, directory);
	AUTO_BUFFER name = { 0 };
	put_path(&name, &path);
	return xstrdup(buffer_string(&name));
}

/* Keeps the parts at the start and at the end that @other has too. */
static void keep_common_ends(struct path *path, const struct path *other)
{
	char **ours = path->parts.items, **theirs = other->parts.items;
	size_t count = path->parts.count, shortest = MIN(count, other->parts.count);
	size_t head = 0, tail = 0;
	while (head < shortest && streq(ours[head], theirs[head]))
		head++;
	while (head + tail < shortest &&
	       streq(ours[count - tail - 1], theirs[other->parts.count - tail - 1]))
		tail++;
	for (size_t i = 0; i < tail; i++)
		ours[head + i] = ours[count - tail + i];
	path->parts.count = head + tail;
}

static void name_trace(struct trace_set *trace_set, struct trace *trace, struct map *taken)
{
	AUTO(arena) scratch = { 0 };
	AUTO(path) path = split_directory(&scratch, trace->main_chunk->directory);
	vector_for_each(chunk, &trace->chunks) {
		AUTO(path) other = split_directory(&scratch, (*chunk)->directory);
		keep_common_ends(&path, &other);
	}
	AUTO_BUFFER name = { 0 };
	put_path(&name, &path);
	if (!name.length && trace_set->traces.count > 1)
		buffer_puts(&name, "trace");
	AUTO_FREE char *unique = map_claim_path(taken, buffer_string(&name));
	trace->name = arena_strdup(&trace_set->arena, unique);
}

void group_chunks(struct trace_set *trace_set, struct metadata_loader *loader)
{
	place_chunks(trace_set, loader);
	vector_sort(&trace_set->chunks, compare_directories);
	vector_for_each(trace, &trace_set->traces)
		vector_sort(&(*trace)->chunks, compare_directories);
	vector_sort(&trace_set->traces, compare_traces);
	AUTO_MAP taken = { 0 };
	vector_for_each(trace, &trace_set->traces)
		name_trace(trace_set, *trace, &taken);
}

/* Files are put in order by their packets' times, so those must not depend on the file before. */
static bool can_join(const struct data_file *data_file)
{
	const struct field_class *begin =
		field_find_role(data_file->class->packet_context, ROLE_CLOCK);
	return data_file->has_id && data_file->begin != TIME_NONE &&
	       (begin->bits == 64 ||
		!trace_class_carries_clock(data_file->chunk->trace->schema->class));
}

static int compare_files(const void *left, const void *right)
{
	const struct data_file *a = *(struct data_file *const *)left,
			       *b = *(struct data_file *const *)right;
	if (a->class->id != b->class->id)
		return COMPARE(a->class->id, b->class->id);
	if (a->id != b->id)
		return COMPARE(a->id, b->id);
	if (a->can_join != b->can_join)
		return a->can_join ? -1 : 1;
	if (a->can_join && a->begin != b->begin)
		return COMPARE(a->begin, b->begin);
	return COMPARE(a->index, b->index);
}

static void add_streams(struct trace_set *trace_set, const struct trace *trace)
{
	AUTO_VECTOR(struct data_file *) files = { 0 };
	vector_for_each(chunk, &trace->chunks) {
		for (size_t i = 0; i < chunk_data_count(*chunk); i++) {
			struct data_file *data_file = chunk_data(*chunk, i);
			if (!data_file->class)
				continue;
			data_file->can_join = can_join(data_file);
			vector_push(&files, data_file);
		}
	}
	vector_sort(&files, compare_files);
	struct stream *stream = NULL;
	vector_for_each(item, &files) {
		struct data_file *data_file = *item;
		if (!stream || !data_file->can_join || data_file->class != stream->class ||
		    data_file->id != stream->id) {
			stream = ARENA_NEW(&trace_set->arena, struct stream, 1);
			*stream = (struct stream){ .trace = trace,
						   .class = data_file->class,
						   .has_id = data_file->has_id,
						   .id = data_file->id,
						   .rank = (uint32_t)trace_set->streams.count };
			vector_push(&trace_set->streams, stream);
		}
		vector_push(&stream->files, data_file);
		data_file->stream = stream;
	}
}

size_t file_stem_length(const char *name)
{
	const char *suffix = strrchr(name, '_');
	bool numbered = suffix && suffix > name && suffix[1] &&
			!suffix[1 + strspn(suffix + 1, "0123456789")];
	return numbered ? (size_t)(suffix - name) : strlen(name);
}

static void **stem_slot(struct map *stems, const struct stream *stream)
{
	const char *name = data_file_base_name(stream->files.items[0]);
	AUTO_FREE char *key =
		xasprintf("%s/%.*s", stream->trace->name, (int)file_stem_length(name), name);
	return map_slot(stems, key, strlen(key));
}

/*
 * Rotated files are CHANNEL_CPU_N. A stream with only one of them yet is told from the file of a
 * channel that is itself called NAME_N by the number being its id, and by having no siblings.
 */
static bool is_rotated(const struct stream *stream, struct map *stems)
{
	const char *name = data_file_base_name(stream->files.items[0]);
	size_t stem = file_stem_length(name);
	bool differ = false;
	vector_for_each(data_file, &stream->files) {
		const char *other = data_file_base_name(*data_file);
		if (streq(name, other))
			continue;
		if (file_stem_length(other) != stem || strncmp(name, other, stem) != 0)
			return false;
		differ = true;
	}
	AUTO_FREE char *id = xasprintf("_%" PRIu64, stream->id);
	return differ ||
	       (stream->has_id && *stem_slot(stems, stream) == stream && stem > strlen(id) &&
		strncmp(name + stem - strlen(id), id, strlen(id)) == 0);
}

static void name_streams(struct trace_set *trace_set)
{
	/* To the only stream with that stem, or to the trace set if several have it. */
	AUTO_MAP stems = { 0 };
	vector_for_each(stream, &trace_set->streams) {
		void **slot = stem_slot(&stems, *stream);
		*slot = *slot ? (void *)trace_set : *stream;
	}
	AUTO_MAP taken = { 0 };
	vector_for_each(item, &trace_set->streams) {
		struct stream *stream = *item;
		AUTO_BUFFER name = { 0 };
		if (trace_set->traces.count > 1)
			buffer_printf(&name, "%s/", stream->trace->name);
		const char *base = data_file_base_name(stream->files.items[0]);
		stream->is_rotated = is_rotated(stream, &stems);
		name_escape(&name, base,
			    stream->is_rotated ? file_stem_length(base) : strlen(base));
		AUTO_FREE char *unique = map_claim_path(&taken, buffer_string(&name));
		stream->name = arena_strdup(&trace_set->arena, unique);
		map_put(&trace_set->streams_by_name, stream->name, stream);
	}
}

void group_files(struct trace_set *trace_set)
{
	vector_for_each(trace, &trace_set->traces)
		add_streams(trace_set, *trace);
	name_streams(trace_set);
}
