#include "trace/open.h"

#include <errno.h>

#include "base/id_map.h"
#include "trace/borrow.h"
#include "trace/grouping.h"
#include "trace/identify.h"
#include "trace/missing.h"
#include "trace/shift.h"

/* The files of the trace set before, if any. */
struct earlier_files {
	const struct trace_set *trace_set;
	size_t next; /* most come in the same order as then */
	struct id_map by_id; /* to an index plus one; filled when one does not */
};

static void earlier_files_deinit(struct earlier_files *earlier)
{
	id_map_deinit(&earlier->by_id);
}

static struct id_key key_of(struct file_id id)
{
	return (struct id_key){ id.device, id.inode };
}

static struct data_file *find_earlier(struct earlier_files *earlier, struct file_id id)
{
	if (!earlier->trace_set)
		return NULL;
	struct data_file *const *files = earlier->trace_set->files.items;
	size_t count = earlier->trace_set->files.count, index = earlier->next;
	while (count && files[count - 1]->whole)
		count--;
	if (index == count || !file_id_equal(files[index]->file.state.id, id)) {
		struct id_map *map = &earlier->by_id;
		for (size_t i = map->count ? count : 0; i < count; i++)
			id_map_set(map, id_map_entry(map, key_of(files[i]->file.state.id)),
				   (uint32_t)i + 1);
		if (!(index = id_map_get(map, key_of(id))))
			return NULL;
		index--;
	}
	earlier->next = index + 1;
	return files[index];
}

static void add_files(struct trace_set *trace_set, struct chunk *chunk,
		      const struct found_trace *found, struct earlier_files *earlier_files)
{
	chunk->files = ARENA_NEW(&trace_set->arena, struct data_file, found->file_count);
	for (size_t i = 0; i < found->file_count; i++) {
		const struct found_file *file = &found->files[i];
		if (!file->state.size && !trace_set->growing)
			continue;
		struct data_file *data_file = &chunk->files[chunk->file_count++];
		data_file->chunk = chunk;
		data_file->index = trace_set->files.count;
		vector_push(&trace_set->files, data_file);
		trace_set->modified = MAX(trace_set->modified, file->state.modified);
		struct data_file *earlier = find_earlier(earlier_files, file->state.id);
		data_file->earlier = earlier ? (uint32_t)earlier->index + 1 : 0;
		data_file->is_unchanged = earlier && !earlier->unreadable &&
					  file_init_unchanged(&data_file->file, &earlier->file,
							      file->name, &file->state);
		data_file->same_since =
			data_file->is_unchanged && earlier->chunk->permissions == chunk->permissions
				? earlier->same_since
				: trace_set->generation;
		if (data_file->is_unchanged)
			continue;
		struct error *err =
			file_init(&data_file->file, trace_set->root, file->name, &file->state);
		if (err)
			problems_add(&trace_set->problems, file->name, 0, "ignored the file", "%s",
				     err->message);
		if (err && err->code == ENODATA)
			data_file->refusal = arena_strdup(&trace_set->arena, err->message);
		data_file->unreadable = err;
		error_destroy(err);
	}
}

static struct error *add_chunk(struct trace_set *trace_set, struct metadata_loader *loader,
			       const struct found_trace *found, struct chunk *chunk)
{
	struct correction correction = shifts_total(trace_set->root->shifts, found->directory);
	TRY(metadata_loader_load(loader, found, &correction, &chunk->metadata));
	chunk->directory = arena_strdup(&trace_set->arena, found->directory);
	chunk->metadata_name = arena_strdup(&trace_set->arena, found->metadata.name);
	vector_push(&trace_set->chunks, chunk);
	return NULL;
}

/* Adds the chunk of @found, whose own metadata failed with @err, if another's will do. */
static bool add_borrower(struct trace_set *trace_set, const struct found_trace *found,
			 const struct error *err, struct chunk *chunk)
{
	/* The tracer may yet write its own. */
	if (trace_set->growing)
		return false;
	struct correction correction = shifts_total(trace_set->root->shifts, found->directory);
	const struct chunk *lender = borrow_find_lender(trace_set, found, &correction);
	if (!lender)
		return false;
	*chunk = (struct chunk){ arena_strdup(&trace_set->arena, found->directory),
				 lender->metadata_name, lender->metadata };
	chunk->metadata.problems = (struct problems){ 0 };
	chunk->metadata.schema = NULL;
	chunk->metadata.covered_by = lender->metadata.hash;
	vector_push(&trace_set->chunks, chunk);
	AUTO_FREE char *action = xasprintf("read its data with %s, which declares their UUID",
					   lender->metadata_name);
	problems_add(&trace_set->problems, found->metadata.name, 0, action, "%s", err->message);
	return true;
}

static void fill_chunk(struct trace_set *trace_set, struct chunk *chunk,
		       const struct found_trace *found, struct earlier_files *earlier_files)
{
	vector_for_each(problem, &chunk->metadata.problems.list) {
		struct problem own = *problem;
		own.file = (char *)chunk->metadata_name;
		problems_add_copy(&trace_set->problems, &own);
	}
	trace_set->modified = MAX(trace_set->modified, found->metadata.state.modified);
	chunk->permissions = hash_u64(found->permissions, (uint64_t)found->metadata.state.changed);
	add_files(trace_set, chunk, found, earlier_files);
}

static struct error *no_trace(const struct root *root, const struct found_traces *found_traces)
{
	if (found_traces->problems.list.count == root->problems.list.count)
		return error_create(ENOENT, "%s: no trace here or below: %s", root->label,
				    root->shares_metadata
					    ? "there is no data file"
					    : "no file is named metadata; if that lies elsewhere,"
					      " name it with -o metadata=FILE");
	const struct problem *problem = vector_last(&found_traces->problems.list);
	return error_create(ENOENT, "%s: no trace found here or below: %s: %s", root->label,
			    problem->file, problem->what);
}

static struct error *add_chunks(struct trace_set *trace_set,
				const struct found_traces *found_traces,
				const struct trace_set *earlier)
{
	struct root *root = trace_set->root;
	AUTO(metadata_loader) loader = { root, trace_set->growing, trace_set->schema_pool };
	for (size_t i = 0; earlier && i < earlier->chunks.count; i++)
		metadata_loader_remember(&loader, &earlier->chunks.items[i]->metadata);
	const struct found_trace *found = found_traces->traces.items;
	size_t count = found_traces->traces.count;
	struct chunk *chunks = ARENA_NEW(&trace_set->arena, struct chunk, count);
	AUTO_POINTER(struct error *) errors = xcalloc(count, sizeof(*errors));
	for (size_t i = 0; i < count; i++) {
		if (!trace_set->growing || found[i].metadata.state.size)
			errors[i] = add_chunk(trace_set, &loader, &found[i], &chunks[i]);
	}
	struct error *first_error = NULL;
	for (size_t i = 0; i < count; i++) {
		struct error *err = errors[i];
		if (!err)
			continue;
		if (!add_borrower(trace_set, &found[i], err, &chunks[i]))
			trace_set_leave_out(trace_set, found[i].metadata.name, err);
		if (first_error)
			error_destroy(err);
		else
			first_error = root_name_in_error(root, found[i].metadata.name, err);
	}
	group_chunks(trace_set, &loader);
	trace_set->parse_count = loader.parse_count;
	AUTO(earlier_files) earlier_files = { earlier };
	for (size_t i = 0; i < count; i++) {
		chunks[i].found_index = i;
		if (chunks[i].trace)
			fill_chunk(trace_set, &chunks[i], &found[i], &earlier_files);
	}
	if (trace_set->chunks.count || earlier || (trace_set->growing && !first_error)) {
		error_destroy(first_error);
		return NULL;
	}
	return first_error ? first_error : no_trace(root, found_traces);
}

static bool same_identity(const struct identity *a, const struct identity *b)
{
	return a->uid && streq_or_null(a->uid, b->uid) && streq_or_null(a->name, b->name) &&
	       streq_or_null(a->namespace, b->namespace);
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
static void check_clocks(struct trace_set *trace_set)
{
	const struct stream *first = NULL;
	const struct trace *reported = NULL;
	vector_for_each(item, &trace_set->streams) {
		const struct stream *stream = *item;
		if (!stream->class->clock)
			continue;
		if (!first)
			first = stream;
		if (stream->trace == first->trace || stream->trace == reported ||
		    clocks_related(first->class->clock, stream->class->clock))
			continue;
		reported = stream->trace;
		problems_add(&trace_set->problems, reported->main_chunk->metadata_name, 0,
			     "merged their events as if it had",
			     "its clock has no known origin in common with that of %s",
			     first->trace->main_chunk->metadata_name);
	}
}

static void make_catalog(struct trace_set *trace_set)
{
	AUTO_VECTOR(const struct trace_class *) classes = { 0 };
	size_t count = 0;
	vector_for_each(trace, &trace_set->traces) {
		(*trace)->first_class = (uint32_t)count;
		count += (*trace)->schema->class->events.count;
		vector_push(&classes, (*trace)->schema->class);
	}
	trace_set->catalog = catalog_create(classes.items, classes.count);
}

struct error *trace_set_open(struct root *root, const struct found_traces *found_traces,
			     bool growing, const struct trace_set *earlier, struct trace_set **ret)
{
	struct trace_set *trace_set = xcalloc(1, sizeof(*trace_set));
	trace_set->root = root;
	trace_set->growing = growing;
	trace_set->generation = earlier ? earlier->generation + 1 : 1;
	trace_set->schema_pool =
		earlier ? schema_pool_get(earlier->schema_pool) : schema_pool_create();
	problems_merge(&trace_set->problems, &found_traces->problems);
	struct error *err = add_chunks(trace_set, found_traces, earlier);
	if (err) {
		trace_set_close(trace_set);
		return err;
	}
	vector_for_each(chunk, &trace_set->chunks)
		identify_chunk(trace_set, *chunk, earlier);
	group_files(trace_set);
	missing_note_streams(trace_set, found_traces);
	if ((err = missing_explain_data(trace_set))) {
		trace_set_close(trace_set);
		return err;
	}
	check_clocks(trace_set);
	make_catalog(trace_set);
	*ret = trace_set;
	return NULL;
}
