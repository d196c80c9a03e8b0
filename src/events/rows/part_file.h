/*
 * A file that is a header, parts and a trailer, where each part is rendered whole and by itself, on
 * any thread. Thread-safe.
 *
 * It keeps the parts that were read last, and renders ahead of whoever reads on, both within its
 * share of the mount's cache. A part that comes out with another size than it had is EIO.
 */
#ifndef CTFFS_ROWS_PART_FILE_H
#define CTFFS_ROWS_PART_FILE_H

#include "view/read_cache.h"
#include "view/write_all.h"

struct parts;

struct parts_ops {
	/* Appends the bytes of @part, if any, to the empty @out. Checks for interrupts. */
	struct error *(*render)(const struct parts *parts, size_t part, struct buffer *out);
	/* NULL, or a cheaper way to learn how many those are. */
	struct error *(*measure)(const struct parts *parts, size_t part, uint64_t *ret);
	/* A hash of all that they depend on, for the index. NULL if the sizes are given. */
	uint64_t (*key)(const struct parts *parts, size_t part);
	void (*destroy)(struct parts *parts);
	/* NULL if the file only grows with its trace. Else a hash that changes when it does. */
	uint64_t (*version)(const struct parts *parts);
};

/* What a file is made of. Formats embed one, and keep all that it points to. */
struct parts {
	const struct parts_ops *ops;
	struct trace_index *trace_index; /* for its workers and records */
	struct buffer header, trailer; /* parts_destroy() frees these */
	size_t count;
	const uint64_t *sizes; /* by part, or NULL to have them measured */
	size_t memory; /* as a row source's */
	bool measures_by_rendering; /* so the first parts are rendered instead, and kept */
};

void parts_destroy(struct parts *parts);

/* Gives @sink the whole file, rendered on all workers. Needs no sizes, and leaves @parts alone. */
struct error *parts_write_all(const struct parts *parts, const struct sink *sink);

struct part_file;

/* Where a part that is not empty lies in the file. */
struct part_extent {
	size_t part;
	uint64_t offset, size;
};

/*
 * Takes over @parts, even if it fails. Sizes that are neither given nor in the index are measured
 * on all workers, which can be interrupted.
 */
struct error *part_file_create(struct parts *parts, struct read_cache *read_cache,
			       struct part_file **ret);
void part_file_destroy(struct part_file *file);

const struct parts *part_file_parts(const struct part_file *file);
const struct part_extent *part_file_extents(const struct part_file *file, size_t *count);
uint64_t part_file_size(const struct part_file *file);

/* All @size bytes, which lie within the file, or an error. */
struct error *part_file_read(struct part_file *file, uint64_t offset, size_t size, char *out);

#endif
