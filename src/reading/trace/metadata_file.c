#include "trace/metadata_file.h"

#include <errno.h>
#include <fcntl.h>

#include "base/limits.h"

void metadata_file_deinit(struct metadata_file *file)
{
	schema_put(file->schema);
	problems_deinit(&file->problems);
}

void metadata_file_drop_schema(struct metadata_file *file, uint64_t covered_by)
{
	schema_put(file->schema);
	file->schema = NULL;
	file->covered_by = covered_by;
}

void metadata_loader_deinit(struct metadata_loader *loader)
{
	map_deinit(&loader->earlier_files);
	map_deinit(&loader->by_content);
	map_deinit(&loader->refusals);
	map_deinit(&loader->latest);
	vector_for_each(err, &loader->errors)
		error_destroy(*err);
	free(loader->errors.items);
}

/* The 1.6 proposal leaves the byte order to the magic number of the data. */
static bool starts_big_endian(const struct root *root, const struct found_trace *found)
{
	for (size_t i = 0; i < found->file_count; i++) {
		uint32_t magic = 0;
		AUTO_FD fd =
			openat(root->fd, found->files[i].name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		bool whole = fd >= 0 && read(fd, &magic, sizeof(magic)) == sizeof(magic);
		if (whole && (be32toh(magic) == PACKET_MAGIC || le32toh(magic) == PACKET_MAGIC))
			return be32toh(magic) == PACKET_MAGIC;
	}
	return false;
}

static struct error *read_bytes(struct root *root, const char *name, const struct file_state *state,
				struct buffer *out)
{
	if (state->size > LIMIT_METADATA_BYTES)
		return error_create(EINVAL, "it is larger than the limit of %u MiB",
				    LIMIT_METADATA_BYTES >> 20);
	AUTO(file) file;
	TRY(file_init(&file, root, name, state));
	TRY(file_read(&file, 0, file.state.size, buffer_reserve(out, file.state.size)));
	out->length = file.state.size;
	return NULL;
}

struct error *metadata_file_read(const struct metadata_file *file, struct root *root,
				 const char *name, struct buffer *out)
{
	struct stat status;
	if (fstatat(root->fd, name, &status, 0) != 0)
		return error_from_errno("%s", name);
	struct file_state now = file_state_of(&status);
	TRY(read_bytes(root, name, &now, out));
	out->length = MIN(out->length, file->state.size);
	if (schema_hash(&file->correction, out->data, out->length) != file->hash)
		return error_create(EIO, "%s: it has changed since it was opened", name);
	return NULL;
}

static void **content_slot(struct map *map, const struct metadata_file *file)
{
	const uint64_t key[] = { file->hash, file->data_big_endian };
	return map_slot(map, key, sizeof(key));
}

/* A schema that goes on another's lineage vouches for index records of its own file alone. */
static void offer(struct metadata_loader *loader, struct metadata_file *file)
{
	if (file->schema && file->schema->lineage == file->hash)
		*content_slot(&loader->by_content, file) = file;
}

void metadata_loader_remember(struct metadata_loader *loader, struct metadata_file *file)
{
	*map_slot(&loader->earlier_files, &file->state.id, sizeof(file->state.id)) = file;
	offer(loader, file);
}

static void copy_file(struct metadata_file *file, const struct metadata_file *source,
		      struct file_state state)
{
	*file = *source;
	file->state = state;
	file->problems = (struct problems){ 0 };
	problems_merge(&file->problems, &source->problems);
	if (file->schema)
		schema_get(file->schema);
}

static struct error *parse(struct metadata_loader *loader, const char *name,
			   const struct buffer *bytes, const struct schema *earlier,
			   struct metadata_file *file)
{
	problems_deinit(&file->problems);
	struct schema_request request = {
		.source = { .file = name,
			    .data = bytes->data,
			    .size = bytes->length,
			    .growing = loader->growing,
			    .problems = &file->problems,
			    .data_big_endian = file->data_big_endian },
		.correction = file->correction,
		.earlier = earlier,
		/* Sharing takes time, and most mounts have one trace. */
		.pool = loader->has_schema ? loader->pool : NULL,
	};
	loader->parse_count++;
	struct error *err = schema_parse(&request, &file->schema);
	if (err) {
		problems_deinit(&file->problems);
		return err;
	}
	const struct trace_class *class = file->schema->class;
	file->identity = schema_identity(file->schema);
	file->class_count = class->streams.count + class->events.count;
	return NULL;
}

static struct error *load_changed(struct metadata_loader *loader, const struct found_trace *found,
				  const struct metadata_file *earlier, struct metadata_file *file)
{
	AUTO_BUFFER bytes = { 0 };
	TRY(read_bytes(loader->root, found->metadata.name, &file->state, &bytes));
	file->data_big_endian = starts_big_endian(loader->root, found);
	file->hash = schema_hash(&file->correction, bytes.data, bytes.length);
	const struct schema *earlier_schema = earlier ? earlier->schema : NULL;
	const struct metadata_file *twin = *content_slot(&loader->by_content, file);
	if (twin && !earlier_schema) {
		copy_file(file, twin, file->state);
		return NULL;
	}
	void **refusal = content_slot(&loader->refusals, file);
	if (*refusal)
		return error_copy(*refusal);
	struct error *err = parse(loader, found->metadata.name, &bytes, earlier_schema, file);
	if (err)
		vector_push(&loader->errors, *refusal = error_copy(err));
	else
		offer(loader, file);
	return err;
}

/* Of two files, the one with more classes, or else the first, serves; see grouping.c. */
static void drop_covered(struct metadata_loader *loader, struct metadata_file *file)
{
	void **slot = map_slot(&loader->latest, &file->identity, sizeof(file->identity));
	struct metadata_file *latest = *slot;
	*slot = file;
	if (!latest)
		return;
	bool grew = file->class_count > latest->class_count;
	struct metadata_file *larger = grew ? file : latest, *smaller = grew ? latest : file;
	if (schema_covers(larger->schema, smaller->schema)) {
		metadata_file_drop_schema(smaller, larger->hash);
		*slot = larger;
	}
}

struct error *metadata_loader_load(struct metadata_loader *loader, const struct found_trace *found,
				   const struct correction *correction, struct metadata_file *ret)
{
	const struct file_state *state = &found->metadata.state;
	*ret = (struct metadata_file){ *state, *correction };
	const struct metadata_file *earlier =
		map_find(&loader->earlier_files, &state->id, sizeof(state->id));
	/* One metadata file may serve several directories. */
	if (earlier && !correction_equal(&earlier->correction, correction))
		earlier = NULL;
	bool unchanged = earlier && file_state_equal(&earlier->state, state);
	struct error *err = unchanged ? NULL : load_changed(loader, found, earlier, ret);
	if (err && !earlier)
		return err;
	/* After an error, the tracer is in mid-change; what it had before still holds. */
	if (unchanged || err)
		copy_file(ret, earlier, earlier->state);
	error_destroy(err);
	loader->has_schema = true;
	if (ret->schema && ret->identity)
		drop_covered(loader, ret);
	return NULL;
}

struct error *metadata_loader_restore(struct metadata_loader *loader, const char *name,
				      struct metadata_file *file)
{
	if (file->schema)
		return NULL;
	AUTO_BUFFER bytes = { 0 };
	TRY(read_bytes(loader->root, name, &file->state, &bytes));
	if (schema_hash(&file->correction, bytes.data, bytes.length) != file->hash)
		return error_create(ESTALE, "it has changed since it was read");
	return parse(loader, name, &bytes, NULL, file);
}
