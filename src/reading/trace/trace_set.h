/*
 * Everything below a root at one moment: traces, their directories and files, and the streams that
 * the files make up. Immutable once trace_set_open() has made it.
 */
#ifndef CTFFS_TRACE_TRACE_SET_H
#define CTFFS_TRACE_TRACE_SET_H

#include "event/catalog.h"
#include "trace/claims.h"
#include "trace/incomplete.h"
#include "trace/metadata_file.h"

/* A directory with a metadata file. A rotated trace has several. */
struct chunk {
	const char *directory; /* relative to the root; "" for the root itself */
	const char *metadata_name; /* relative to the root */
	/* It has a schema only if its bytes are those of its trace's main chunk. */
	struct metadata_file metadata;
	struct trace *trace;
	struct signature signature; /* of its packets: as declared, unless none has that */
	struct data_file *files;
	size_t file_count;
	VECTOR(struct data_file *) parts; /* see data_file.whole */
	VECTOR(const char *) gone; /* the names in it of data files that it should have */
	size_t found_index; /* among the traces of the search that it comes from */
	uint64_t permissions; /* a hash that differs if its directories' or its metadata's do */
};

/*
 * A file of a chunk, as far as it is of one stream. If its packets are of several, it stands for
 * the first, and for packets that claim none of them. Each other stream has a part: one more of
 * these, on the same bytes.
 */
struct data_file {
	struct file file;
	const struct chunk *chunk;
	size_t index; /* in trace_set.files */
	/* The index of the same file in the trace set before, plus one; or 0. */
	uint32_t earlier;
	bool is_unchanged; /* since then */
	bool extends_earlier; /* it has the bytes that it had then, and perhaps more */
	uint64_t same_since; /* the first generation that had it as it is, with its permissions */
	/* NULL if the file has no packet; it then belongs to no stream. */
	struct stream *stream;

	const struct data_file *whole; /* NULL unless this is a part */
	const char *part_name; /* its name within its chunk, then */
	struct claims claims; /* of the whole file; in the arena */
	size_t claim; /* its own among them */

	/* From its claim. */
	const struct stream_class *class;
	bool has_id;
	uint64_t id;
	int64_t begin;
	bool can_join; /* other files of its stream */
	bool unreadable;
	const char *refusal; /* why, if the user need only fetch it; else NULL */
};

struct trace {
	/* Its directory without the parts that name a chunk, escaped; "" for the root. */
	const char *name;
	/* The chunk whose metadata has the most classes, and serves all. */
	const struct chunk *main_chunk;
	const struct schema *schema;
	uint32_t first_class; /* in the catalog */
	VECTOR(struct chunk *) chunks; /* by directory */
	/* It had data that is not here, and no gap in sequence numbers shows where. */
	bool lacks_streams;
};

/* Its name as reports show it: "." for the root. */
static inline const char *trace_label(const struct trace *trace)
{
	return *trace->name ? trace->name : ".";
}

struct stream {
	/* Escaped; with several traces, after the trace's name and a slash. */
	const char *name;
	const struct trace *trace;
	const struct stream_class *class;
	bool has_id;
	uint64_t id;
	bool is_rotated; /* its files have a number after its name */
	bool is_incomplete; /* see incomplete.h */
	uint32_t rank; /* its index in trace_set.streams, which orders simultaneous events */
	VECTOR(struct data_file *) files; /* in time order */
};

struct trace_set {
	struct arena arena;
	struct root *root;
	/* A tracer may still be writing. */
	bool growing;
	uint64_t generation; /* from 1, and one more than that of the trace set before */
	VECTOR(struct chunk *) chunks; /* by directory */
	VECTOR(struct trace *) traces;
	VECTOR(struct data_file *) files; /* parts come last */
	VECTOR(struct stream *) streams;
	struct map streams_by_name;
	struct catalog *catalog;
	struct schema_pool *schema_pool; /* of all snapshots */
	size_t parse_count; /* how often opening it parsed metadata */
	/* Of directories and metadata. Those of packets and events come with the index. */
	struct problems problems;
	int64_t modified; /* of the newest file */
};

void trace_set_close(struct trace_set *trace_set);

/* Notes that the directory of the metadata file @name is not read, because of @err. */
void trace_set_leave_out(struct trace_set *trace_set, const char *name, const struct error *err);

/* Its files, and then their parts. */
static inline size_t chunk_data_count(const struct chunk *chunk)
{
	return chunk->file_count + chunk->parts.count;
}

static inline struct data_file *chunk_data(const struct chunk *chunk, size_t index)
{
	return index < chunk->file_count ? &chunk->files[index]
					 : chunk->parts.items[index - chunk->file_count];
}

/* The file or part of that name, or NULL. */
struct data_file *chunk_find_data(const struct chunk *chunk, const char *name);

/* The file's name within its chunk. */
const char *data_file_base_name(const struct data_file *data_file);

/* What @data_file was in @earlier, the trace set before its own; or NULL. */
static inline const struct data_file *data_file_in(const struct trace_set *earlier,
						   const struct data_file *data_file)
{
	return data_file->earlier ? earlier->files.items[data_file->earlier - 1] : NULL;
}

static inline const struct data_file *data_file_of(const struct file *file)
{
	return CONTAINER_OF(file, const struct data_file, file);
}

/* Whether any stream class has a clock. */
bool trace_set_has_clock(const struct trace_set *trace_set);

#endif
