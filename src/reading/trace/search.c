#include "trace/search.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/id_map.h"
#include "trace/incomplete.h"

struct pending {
	const char *path;
	uint64_t permissions; /* as found_trace's, of the directory above */
};

struct searcher {
	struct found_traces *found_traces;
	const struct root *root;
	struct directory_cache *cache; /* or NULL */
	/* Links wait until real directories are done, so that a trace goes by its real name. */
	VECTOR(struct pending) pending, pending_links;
	struct id_map visited; /* by device and inode: this is what ends a loop of links */
	struct found_file shared_metadata; /* no name if there is none */
};

static void searcher_deinit(struct searcher *searcher)
{
	free(searcher->pending.items);
	free(searcher->pending_links.items);
	id_map_deinit(&searcher->visited);
}

struct contents {
	VECTOR(struct found_file) files;
	VECTOR(const char *) directories;
	VECTOR(const char *) links; /* to directories */
	struct found_file metadata;
	uint64_t permissions, names_hash;
	bool has_other_files;
	/* Worth telling only in a trace. */
	struct problems problems;
};

static void contents_deinit(struct contents *contents)
{
	free(contents->files.items);
	free(contents->directories.items);
	free(contents->links.items);
	problems_deinit(&contents->problems);
}

static void report_errno(struct problems *problems, const char *name, int code)
{
	errno = code;
	struct error *err = error_from_errno("cannot read it");
	problems_add(problems, *name ? name : ".", 0, "ignored it", "%s", err->message);
	error_destroy(err);
}

/* Returns the value that @id has in @seen. If that is 0, gives it @value, which is not. */
static uint32_t add_id(struct id_map *seen, struct file_id id, uint32_t value)
{
	struct id_entry *entry = id_map_entry(seen, (struct id_key){ id.device, id.inode });
	uint32_t earlier = entry->value;
	if (!earlier)
		id_map_set(seen, entry, value);
	return earlier;
}

static const char *join(struct searcher *searcher, const char *directory, const char *name)
{
	return arena_printf(&searcher->found_traces->arena, "%s%s%s", directory,
			    *directory ? "/" : "", name);
}

/* With metadata from elsewhere, the directory may hold anything, so only like names count. */
static bool is_sibling(const struct root *root, const char *name)
{
	size_t stem = strcspn(root->only_file, "0123456789");
	return !root->shares_metadata ||
	       (root->only_file[stem] && strncmp(name, root->only_file, stem) == 0 &&
		ascii_is_digit(name[stem]));
}

static bool is_wanted(const struct root *root, const char *name)
{
	if (!root->only_file || streq(name, root->only_file))
		return true;
	size_t length = strlen(root->only_file);
	return incomplete_stem_length(name) == length &&
	       strncmp(name, root->only_file, length) == 0;
}

static void add_file(struct searcher *searcher, struct contents *contents, struct found_file file)
{
	const struct root *root = searcher->root;
	if (file_id_equal(file.state.id, searcher->shared_metadata.state.id))
		return;
	if (is_wanted(root, file.name))
		vector_push(&contents->files, file);
	else
		contents->has_other_files |= file.state.size && is_sibling(root, file.name);
}

static void add_entry(struct searcher *searcher, struct contents *contents, const char *directory,
		      const struct directory_entry *entry)
{
	const struct root *root = searcher->root;
	bool is_metadata = names_metadata(root, directory, entry->name);
	bool is_named = is_metadata || streq_or_null(entry->name, root->only_file);
	struct found_file file = { entry->path, entry->state };
	if (entry->error) {
		/* A tracer that rotates files may have just removed it. */
		if ((entry->error != ENOENT || entry->is_link) && (is_named || !root->only_file))
			report_errno(is_metadata ? &searcher->found_traces->problems
						 : &contents->problems,
				     entry->path, entry->error);
	} else if (S_ISDIR(entry->mode) && root->only_file) {
		return;
	} else if (S_ISDIR(entry->mode) && entry->is_link) {
		vector_push(&contents->links, entry->path);
	} else if (S_ISDIR(entry->mode)) {
		vector_push(&contents->directories, entry->path);
	} else if (S_ISREG(entry->mode) && is_metadata) {
		contents->metadata = file;
	} else if (S_ISREG(entry->mode) && !streq(entry->name, "metadata")) {
		add_file(searcher, contents, file);
	}
}

static struct directory read_directory(struct searcher *searcher, const char *path,
				       enum directory_detail detail)
{
	return searcher->cache ? directory_cache_get(searcher->cache, path, detail)
			       : directory_read(searcher->root, path, detail,
						&searcher->found_traces->arena);
}

/* Each list of @contents is in order of name. */
static bool list_directory(struct searcher *searcher, const char *path, struct contents *contents)
{
	struct directory directory = read_directory(searcher, path, DIRECTORY_STATES);
	if (directory.error)
		report_errno(&searcher->found_traces->problems, path, directory.error);
	if (directory.error || add_id(&searcher->visited, directory.id, 1))
		return false;
	contents->permissions = hash_u64(contents->permissions, directory.permissions);
	contents->names_hash = directory.names_hash;
	vector_reserve(&contents->files, directory.entry_count);
	for (size_t i = 0; i < directory.entry_count; i++)
		add_entry(searcher, contents, path, &directory.entries[i]);
	return true;
}

static int compare_files(const void *a, const void *b)
{
	return strcmp(((const struct found_file *)a)->name, ((const struct found_file *)b)->name);
}

static uint64_t hash_file(const struct found_file *file)
{
	return hash_string(hash_bytes(0, &file->state, sizeof(file->state)), file->name);
}

/* For each data file NAME, LTTng writes index/NAME.idx. */
static void find_missing(struct searcher *searcher, const struct contents *contents,
			 struct found_trace *trace)
{
	const struct root *root = searcher->root;
	if (!contents->directories.count)
		return;
	struct directory index = read_directory(searcher, join(searcher, trace->directory, "index"),
						DIRECTORY_NAMES);
	AUTO_VECTOR(const char *) missing = { 0 };
	for (size_t i = 0; i < index.entry_count; i++) {
		const char *own = index.entries[i].name, *suffix = strrchr(own, '.');
		if (!streq_or_null(suffix, ".idx"))
			continue;
		AUTO_FREE char *name = xstrndup(own, (size_t)(suffix - own));
		struct found_file file = { join(searcher, trace->directory, name) };
		if (contents->files.count &&
		    bsearch(&file, contents->files.items, contents->files.count, sizeof(file),
			    compare_files))
			continue;
		/* A tracer may have made both since the files were listed. */
		if (faccessat(root->fd, file.name, F_OK, 0) != 0) {
			vector_push(&missing, file.name);
			searcher->found_traces->hash += hash_file(&file);
		}
	}
	trace->missing = vector_to_arena(&missing, &searcher->found_traces->arena);
	trace->missing_count = missing.count;
}

static void drop_aliases(struct problems *problems, struct contents *contents)
{
	AUTO(id_map) seen = { 0 };
	struct found_file *files = contents->files.items;
	uint32_t kept = 0;
	vector_for_each(file, &contents->files) {
		uint32_t first = add_id(&seen, file->state.id, kept + 1);
		if (first && file_state_equal(&files[first - 1].state, &file->state))
			problems_add(problems, file->name, 0, "read it once",
				     "it is the same file as %s", files[first - 1].name);
		else
			files[kept++] = *file;
	}
	contents->files.count = kept;
}

static void add_trace(struct searcher *searcher, const char *directory, struct contents *contents)
{
	struct found_traces *found_traces = searcher->found_traces;
	problems_merge(&found_traces->problems, &contents->problems);
	found_traces->hash += hash_u64(hash_file(&contents->metadata), contents->permissions);
	struct found_trace trace = { directory, contents->metadata,
				     .names_hash = contents->names_hash,
				     .permissions = contents->permissions,
				     .has_other_files = contents->has_other_files };
	find_missing(searcher, contents, &trace);
	drop_aliases(&found_traces->problems, contents);
	vector_for_each(file, &contents->files)
		found_traces->hash += hash_file(file);
	trace.files = vector_to_arena(&contents->files, &found_traces->arena);
	trace.file_count = contents->files.count;
	vector_push(&found_traces->traces, trace);
}

static void visit(struct searcher *searcher, struct pending pending)
{
	const char *directory = pending.path;
	AUTO(contents) contents = { .permissions = pending.permissions };
	if (!list_directory(searcher, directory, &contents))
		return;
	vector_push(&searcher->found_traces->directories, directory);
	if (searcher->shared_metadata.name && contents.files.count)
		contents.metadata = searcher->shared_metadata;
	if (contents.metadata.name) {
		add_trace(searcher, directory, &contents);
		return;
	}
	/* Backwards, since the pending ones are taken from the end. */
	for (size_t i = contents.directories.count; i--;)
		vector_push(&searcher->pending, (struct pending){ contents.directories.items[i],
								  contents.permissions });
	for (size_t i = contents.links.count; i--;)
		vector_push(&searcher->pending_links,
			    (struct pending){ contents.links.items[i], contents.permissions });
}

static int compare_traces(const void *a, const void *b)
{
	return strcmp(((const struct found_trace *)a)->directory,
		      ((const struct found_trace *)b)->directory);
}

static void find_shared_metadata(struct searcher *searcher)
{
	const char *name = searcher->root->metadata_name;
	struct stat status;
	if (fstatat(searcher->root->fd, name, &status, 0) == 0)
		searcher->shared_metadata = (struct found_file){ name, file_state_of(&status) };
	else
		report_errno(&searcher->found_traces->problems, name, errno);
}

void found_traces_search(struct found_traces *found_traces, const struct root *root,
			 struct directory_cache *cache)
{
	*found_traces = (struct found_traces){ 0 };
	problems_merge(&found_traces->problems, &root->problems);
	AUTO(searcher) searcher = { found_traces, root, cache };
	if (root->shares_metadata)
		find_shared_metadata(&searcher);
	visit(&searcher, (struct pending){ "" });
	while (searcher.pending.count || searcher.pending_links.count) {
		if (searcher.pending.count)
			visit(&searcher, searcher.pending.items[--searcher.pending.count]);
		else
			visit(&searcher,
			      searcher.pending_links.items[--searcher.pending_links.count]);
	}
	vector_sort(&found_traces->traces, compare_traces);
	if (cache)
		directory_cache_prune(cache);
}

static const char *first_file_in(struct searcher *searcher, const char *directory, bool only_below)
{
	AUTO(contents) contents = { 0 };
	if (!list_directory(searcher, directory, &contents))
		return NULL;
	if (contents.metadata.name && !only_below)
		return contents.metadata.name;
	vector_for_each(file, &contents.files) {
		if (file->state.size && !only_below && fnmatch("*.idx", file->name, 0) != 0)
			return file->name;
	}
	const char *found = NULL;
	for (size_t i = 0; !found && i < contents.directories.count; i++)
		found = first_file_in(searcher, contents.directories.items[i], false);
	return found;
}

const char *search_file_below(const struct root *root, const char *directory, struct arena *arena)
{
	AUTO(found_traces) scratch = { 0 };
	AUTO(searcher) searcher = { &scratch, root };
	const char *found = first_file_in(&searcher, directory, true);
	return found ? arena_strdup(arena, found) : NULL;
}

void found_traces_deinit(struct found_traces *found_traces)
{
	arena_deinit(&found_traces->arena);
	free(found_traces->traces.items);
	free(found_traces->directories.items);
	problems_deinit(&found_traces->problems);
}
