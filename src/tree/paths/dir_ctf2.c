/*
 * ctf2/ and ctf/: the trace's own directories and data files. In each directory, ctf2/ has
 * generated CTF 2 metadata and ctf/ has the original. A directory's data is the directories that
 * the path has passed, each with a slash.
 */
#include "content/ctf2_metadata.h"
#include "convert/ctf2.h"
#include "convert/cut.h"
#include "paths/entries.h"

/* For both kinds of metadata, the node's data is the chunk. */
static struct error *open_generated_metadata(const struct node *node, struct content **ret)
{
	const struct chunk *chunk = node->data;
	AUTO_SELECTION selection = NULL;
	TRY(node_select_unmerged(node, &selection));
	struct conversion conversion;
	TRY(conversion_for_ctf2(selection, chunk->trace, &conversion));
	return ctf2_metadata_open(node->snapshot, chunk->trace, conversion, ret);
}

static struct error *open_own_metadata(const struct node *node, struct content **ret)
{
	const struct chunk *chunk = node->data;
	AUTO_BUFFER bytes = { 0 };
	TRY(metadata_file_read(&chunk->metadata, node->snapshot->trace_set->root,
			       chunk->metadata_name, &bytes));
	*ret = content_of_text(node->snapshot, &bytes);
	return NULL;
}

static uint64_t packets_size(const void *file)
{
	return ctf2_file_size(file);
}

static struct error *packets_read(void *file, uint64_t offset, size_t size, char *out)
{
	return ctf2_file_read(file, offset, size, out);
}

static void packets_destroy(void *file)
{
	ctf2_file_destroy(file);
}

static uint64_t cut_file_size(const void *file)
{
	return cut_size(file);
}

static struct error *cut_file_read(void *file, uint64_t offset, size_t size, char *out)
{
	return cut_read(file, offset, size, out);
}

static void cut_file_destroy(void *file)
{
	cut_destroy(file);
}

static struct error *open_cut(const struct node *node, const struct selection *selection,
			      enum packet_form form, struct content **ret)
{
	static const struct content_ops ops = { cut_file_size, cut_file_read, cut_file_destroy };
	struct cut *cut;
	TRY(cut_create(selection, node->data, form, &cut));
	*ret = content_create(node->snapshot, &ops, cut);
	return NULL;
}

/* The node's data is the data file. */
static struct error *open_packets(const struct node *node, enum packet_form form,
				  struct content **ret)
{
	static const struct content_ops ops = { packets_size, packets_read, packets_destroy,
						.list_pieces = content_list_as_events };
	AUTO_SELECTION selection = NULL;
	TRY(node_select_unmerged(node, &selection));
	struct conversion conversion;
	TRY(conversion_for_file(selection, node->data, form, &conversion));
	if (conversion.is_cut)
		return open_cut(node, selection, conversion.form, ret);
	struct ctf2_file *file;
	TRY(ctf2_file_create(selection, (struct data_file *)node->data, form, &file));
	*ret = content_create(node->snapshot, &ops, file);
	return NULL;
}

static struct error *open_ctf2_packets(const struct node *node, struct content **ret)
{
	return open_packets(node, PACKETS_FOR_CTF2, ret);
}

static struct error *open_stored_packets(const struct node *node, struct content **ret)
{
	return open_packets(node, PACKETS_AS_STORED, ret);
}

static struct error *find_stored_problems(const struct node *node, struct problems *ret)
{
	AUTO_SELECTION selection = NULL;
	TRY(node_select_unmerged(node, &selection));
	return selection_is_window(selection) ? cut_problems(selection, node->data, ret) : NULL;
}

/* All that ctf2/ and ctf/ differ in. */
struct chunk_files {
	enum packet_form form;
	struct file_ops metadata, packets;
};

struct chunk_range {
	struct chunk *const *chunks;
	size_t first, end;
};

/* The node's chunks, by directory, whose directories start with the @length bytes of @prefix. */
static struct chunk_range find_chunks(const struct node *node, const char *prefix, size_t length)
{
	struct chunk *const *chunks = node->streams.chunks;
	size_t count = node->streams.chunk_count;
	size_t first =
		PARTITION_POINT(i, 0, count, strncmp(chunks[i]->directory, prefix, length) < 0);
	size_t end = PARTITION_POINT(i, first, count,
				     strncmp(chunks[i]->directory, prefix, length) == 0);
	return (struct chunk_range){ chunks, first, end };
}

/* Finds the chunk whose files are in the directory @path, if any. An only chunk is at the top. */
static bool find_chunk(const struct node *node, const char *path, const struct chunk **ret)
{
	size_t length = *path ? strlen(path) - 1 : 0;
	struct chunk_range range = find_chunks(node, path, length);
	if (range.first == range.end)
		return false;
	*ret = range.chunks[range.first];
	return *path ? !(*ret)->directory[length] : node->snapshot->trace_set->chunks.count == 1;
}

static bool has_data_file(const struct node *node, const struct data_file *file)
{
	return file->stream && node_has_stream(node, file->stream);
}

static struct error *open_empty(const struct node *node, struct content **ret)
{
	AUTO_BUFFER nothing = { 0 };
	*ret = content_of_text(node->snapshot, &nothing);
	return NULL;
}

/* A file that is gone needs no mark if sequence numbers tell of it. */
static size_t count_gone(const struct chunk *chunk)
{
	return chunk->trace->lacks_streams ? chunk->gone.count : 0;
}

static struct error *is_incomplete(const struct node *node, const struct chunk *chunk,
				   enum packet_form form, const char *name, bool *ret)
{
	*ret = false;
	for (size_t i = 0; i < count_gone(chunk); i++)
		*ret |= streq(chunk->gone.items[i], name);
	const struct data_file *file = chunk_find_data(chunk, name);
	if (!file || !has_data_file(node, file))
		return NULL;
	AUTO_SELECTION selection = NULL;
	TRY(node_select_unmerged(node, &selection));
	struct converted_file converted;
	TRY(conversion_describe(selection, file, form, &converted));
	*ret = converted.is_incomplete;
	return NULL;
}

static struct error *lookup_in_chunk(struct node *node, const struct chunk *chunk,
				     const struct chunk_files *files, const char *name)
{
	static const struct file_ops mark = { open_empty };
	if (streq(name, "metadata"))
		return node_become_file(node, &files->metadata, chunk);
	const struct data_file *file = chunk_find_data(chunk, name);
	if (file && has_data_file(node, file))
		return node_become_file(node, &files->packets, file);
	AUTO_FREE char *stem = xstrndup(name, incomplete_stem_length(name));
	bool is_mark = false;
	if (*stem)
		TRY(is_incomplete(node, chunk, files->form, stem, &is_mark));
	return is_mark ? node_become_file(node, &mark, chunk) : no_such_entry();
}

static void list_mark(struct listing *listing, const char *name)
{
	AUTO_FREE char *mark = xasprintf("%s" INCOMPLETE_SUFFIX, name);
	listing_add(listing, mark, false);
}

static struct error *list_chunk(const struct node *node, const struct chunk *chunk,
				enum packet_form form, struct listing *listing)
{
	listing_add(listing, "metadata", false);
	AUTO_SELECTION selection = NULL;
	TRY(node_select_unmerged(node, &selection));
	for (size_t i = 0; i < chunk_data_count(chunk); i++) {
		const struct data_file *file = chunk_data(chunk, i);
		struct converted_file converted = { 0 };
		if (has_data_file(node, file))
			TRY(conversion_describe(selection, file, form, &converted));
		if (converted.exists)
			listing_add(listing, data_file_base_name(file), false);
		if (converted.is_incomplete)
			list_mark(listing, data_file_base_name(file));
	}
	for (size_t i = 0; i < count_gone(chunk); i++)
		list_mark(listing, chunk->gone.items[i]);
	return NULL;
}

static struct error *lookup(struct node *node, const struct chunk_files *files, const char *name)
{
	const char *passed = node->data;
	const struct chunk *chunk;
	if (find_chunk(node, passed, &chunk))
		return lookup_in_chunk(node, chunk, files, name);
	const char *deeper = arena_printf(&node->arena, "%s%s/", passed, name);
	struct chunk_range below = find_chunks(node, deeper, strlen(deeper));
	if (below.first == below.end && !find_chunk(node, deeper, &chunk))
		return no_such_entry();
	return node_become_directory(node, node->directory, deeper);
}

static struct error *lookup_ctf2(struct node *node, char *name)
{
	static const struct chunk_files files = { PACKETS_FOR_CTF2,
						  { open_generated_metadata },
						  { open_ctf2_packets } };
	return lookup(node, &files, name);
}

static struct error *lookup_ctf(struct node *node, char *name)
{
	static const struct chunk_files files = { PACKETS_AS_STORED,
						  { open_own_metadata },
						  { open_stored_packets,
						    .find_problems = find_stored_problems } };
	return lookup(node, &files, name);
}

static struct error *list(const struct node *node, enum packet_form form, struct listing *listing)
{
	const char *passed = node->data;
	const struct chunk *chunk;
	if (find_chunk(node, passed, &chunk))
		return list_chunk(node, chunk, form, listing);
	size_t length = strlen(passed);
	struct chunk_range below = find_chunks(node, passed, length);
	for (size_t i = below.first; i < below.end; i++) {
		const char *rest = below.chunks[i]->directory + length;
		AUTO_FREE char *name = xstrndup(rest, strcspn(rest, "/"));
		listing_add(listing, name, true);
	}
	return NULL;
}

static struct error *list_ctf2(const struct node *node, struct listing *listing)
{
	return list(node, PACKETS_FOR_CTF2, listing);
}

static struct error *list_ctf(const struct node *node, struct listing *listing)
{
	return list(node, PACKETS_AS_STORED, listing);
}

static struct error *list_known(const struct node *node, struct listing *listing)
{
	const struct chunk *chunk;
	if (!find_chunk(node, node->data, &chunk))
		return list_ctf(node, listing);
	listing_add(listing, "metadata", false);
	for (size_t i = 0; i < chunk_data_count(chunk); i++) {
		if (has_data_file(node, chunk_data(chunk, i)))
			listing_add(listing, data_file_base_name(chunk_data(chunk, i)), false);
	}
	return NULL;
}

const struct directory_ops ctf2_directory = { .lookup = lookup_ctf2,
					      .list = list_ctf2,
					      .list_known = list_known };
const struct directory_ops ctf_directory = { .lookup = lookup_ctf,
					     .list = list_ctf,
					     .list_known = list_known };
