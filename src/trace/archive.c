#include "trace/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "trace/grouping.h"
#include "trace/probe.h"

/* The 1.6 proposal leaves the byte order to the magic number of the data. */
static bool starts_big_endian(const struct root *root, const struct found_trace *found)
{
	for (size_t i = 0; i < found->file_count; i++) {
		uint32_t magic = 0;
		int fd = openat(root->fd, found->files[i].name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		bool whole = fd >= 0 && read(fd, &magic, sizeof(magic)) == sizeof(magic);
		if (fd >= 0)
			close(fd);
		if (whole && (be32toh(magic) == PACKET_MAGIC || le32toh(magic) == PACKET_MAGIC))
			return be32toh(magic) == PACKET_MAGIC;
	}
	return false;
}

static void add_sources(struct archive *archive, struct chunk *chunk,
			const struct found_trace *found)
{
	chunk->sources = ARENA_NEW(&archive->arena, struct source, found->file_count);
	for (size_t i = 0; i < found->file_count; i++) {
		const struct found_file *file = &found->files[i];
		if (!file->state.size && !archive->growing)
			continue;
		struct source *source = &chunk->sources[chunk->source_count++];
		source->chunk = chunk;
		source->index = archive->sources.count;
		vector_push(&archive->sources, source);
		archive->modified = MAX(archive->modified, file->state.modified);
		struct error *err =
			file_init(&source->file, archive->root, file->name, &file->state);
		if (err)
			problems_add(&archive->problems, file->name, 0, "ignored the file", "%s",
				     err->message);
		source->unreadable = err;
		error_destroy(err);
	}
}

static struct error *add_chunk(struct archive *archive, const struct found_trace *found,
			       const struct map *earlier_schemas)
{
	const struct file_state *state = &found->metadata.state;
	struct schema_request request = { archive->root,
					  found->metadata.name,
					  *state,
					  archive->growing,
					  starts_big_endian(archive->root, found),
					  map_find(earlier_schemas, &state->id,
						   sizeof(state->id)) };
	struct schema *schema = NULL;
	struct error *err = schema_load(&request, &schema);
	if (err && request.earlier) {
		/* The tracer is in the middle of a change; what it had before still holds. */
		schema = schema_get(request.earlier);
		error_destroy(err);
	} else if (err) {
		return err;
	}
	struct chunk *chunk = ARENA_NEW(&archive->arena, struct chunk, 1);
	chunk->directory = arena_strdup(&archive->arena, found->directory);
	chunk->metadata_name = arena_strdup(&archive->arena, found->metadata.name);
	chunk->schema = schema;
	vector_push(&archive->chunks, chunk);
	problems_merge(&archive->problems, &schema->problems);
	archive->modified = MAX(archive->modified, state->modified);
	add_sources(archive, chunk, found);
	return NULL;
}

static struct error *no_trace(const char *root, const struct findings *findings)
{
	if (!findings->problems.list.count)
		return error_create(ENOENT, "%s: no trace here or below: no file is named metadata",
				    root);
	const struct problem *problem = findings->problems.list.items;
	return error_create(ENOENT, "%s: no trace found here or below: %s: %s", root, problem->file,
			    problem->what);
}

static struct error *add_chunks(struct archive *archive, const struct findings *findings,
				const struct archive *earlier)
{
	AUTO_MAP schemas = { 0 };
	for (size_t i = 0; earlier && i < earlier->chunks.count; i++) {
		struct schema *schema = earlier->chunks.items[i]->schema;
		*map_slot(&schemas, &schema->state.id, sizeof(struct file_id)) = schema;
	}
	const char *root = archive->root->path;
	struct error *first_error = NULL;
	vector_for_each(found, &findings->traces) {
		if (archive->growing && !found->metadata.state.size)
			continue;
		struct error *err = add_chunk(archive, found, &schemas);
		if (!err)
			continue;
		problems_add(&archive->problems, found->metadata.name, 0, "left this trace out",
			     "%s", err->message);
		if (first_error)
			error_destroy(err);
		else
			first_error = error_prefix(err, "%s/%s", root, found->metadata.name);
	}
	if (archive->chunks.count || earlier || (archive->growing && !first_error)) {
		error_destroy(first_error);
		return NULL;
	}
	return first_error ? first_error : no_trace(root, findings);
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? streq(a, b) : a == b;
}

static bool same_identity(const struct identity *a, const struct identity *b)
{
	return a->uid && same_text(a->uid, b->uid) && same_text(a->name, b->name) &&
	       same_text(a->namespace, b->namespace);
}

static bool clocks_related(const struct clock_class *a, const struct clock_class *b)
{
	if (same_identity(&a->identity, &b->identity))
		return true;
	return a->origin == b->origin && (a->origin == CLOCK_ORIGIN_UNIX_EPOCH ||
					  (a->origin == CLOCK_ORIGIN_NAMED &&
					   same_identity(&a->named_origin, &b->named_origin)));
}

/* Events of different traces are merged by time even where that may mean nothing. */
static void check_clocks(struct archive *archive)
{
	const struct stream *first = NULL;
	const struct trace *reported = NULL;
	vector_for_each(item, &archive->streams) {
		const struct stream *stream = *item;
		if (!stream->class->clock)
			continue;
		if (!first)
			first = stream;
		if (stream->trace == first->trace || stream->trace == reported ||
		    clocks_related(first->class->clock, stream->class->clock))
			continue;
		reported = stream->trace;
		problems_add(&archive->problems, reported->lead->metadata_name, 0,
			     "merged their events as if it had",
			     "its clock has no known origin in common with that of %s",
			     first->trace->lead->metadata_name);
	}
}

static void make_catalog(struct archive *archive)
{
	AUTO_VECTOR(const struct trace_class *) classes = { 0 };
	size_t count = 0;
	vector_for_each(trace, &archive->traces) {
		(*trace)->first_class = (uint32_t)count;
		count += (*trace)->schema->class->events.count;
		vector_push(&classes, (*trace)->schema->class);
	}
	archive->catalog = catalog_create(classes.items, classes.count);
}

struct error *archive_open(struct root *root, const struct findings *findings, bool growing,
			   const struct archive *earlier, struct archive **ret)
{
	struct archive *archive = xcalloc(1, sizeof(*archive));
	archive->root = root;
	archive->growing = growing;
	problems_merge(&archive->problems, &findings->problems);
	struct error *err = add_chunks(archive, findings, earlier);
	if (err) {
		archive_close(archive);
		return err;
	}
	group_chunks(archive);
	vector_for_each(chunk, &archive->chunks)
		probe_chunk(archive, *chunk);
	group_sources(archive);
	check_clocks(archive);
	make_catalog(archive);
	*ret = archive;
	return NULL;
}

void archive_close(struct archive *archive)
{
	if (!archive)
		return;
	catalog_destroy(archive->catalog);
	vector_for_each(stream, &archive->streams)
		free((*stream)->sources.items);
	vector_for_each(source, &archive->sources)
		file_deinit(&(*source)->file);
	vector_for_each(trace, &archive->traces)
		free((*trace)->chunks.items);
	vector_for_each(chunk, &archive->chunks)
		schema_put((*chunk)->schema);
	free(archive->streams.items);
	free(archive->sources.items);
	free(archive->traces.items);
	free(archive->chunks.items);
	map_deinit(&archive->streams_by_name);
	problems_deinit(&archive->problems);
	arena_deinit(&archive->arena);
	free(archive);
}

const char *source_base_name(const struct source *source)
{
	const char *slash = strrchr(source->file.name, '/');
	return slash ? slash + 1 : source->file.name;
}

bool archive_has_clock(const struct archive *archive)
{
	vector_for_each(trace, &archive->traces) {
		vector_for_each(class, &(*trace)->schema->class->streams) {
			if ((*class)->clock)
				return true;
		}
	}
	return false;
}
