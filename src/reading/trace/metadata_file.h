/*
 * Reads the metadata files of a trace set. A session that rotates leaves thousands, which are equal
 * or have grown one from another. So equal bytes are parsed once, and a file's schema is dropped as
 * soon as another is known to serve for it. Not thread-safe.
 */
#ifndef CTFFS_TRACE_METADATA_FILE_H
#define CTFFS_TRACE_METADATA_FILE_H

#include "trace/schema.h"
#include "trace/search.h"

struct metadata_file {
	struct file_state state;
	struct correction correction; /* of its clocks */
	bool data_big_endian;
	uint64_t hash; /* as its schema's */
	uint64_t identity; /* see schema_identity() */
	size_t class_count; /* of streams and events */
	struct problems problems; /* they may name another file with the same bytes */

	/* NULL if dropped; that of a file whose hash is @covered_by then covered it. */
	struct schema *schema;
	uint64_t covered_by;
};

void metadata_file_deinit(struct metadata_file *file);
void metadata_file_drop_schema(struct metadata_file *file, uint64_t covered_by);

/* Fills the empty @out with the bytes of @file, called @name. Fails if it no longer starts so. */
struct error *metadata_file_read(const struct metadata_file *file, struct root *root,
				 const char *name, struct buffer *out);

/* The files that it is given must stay in place until it ends. */
struct metadata_loader {
	struct root *root;
	bool growing;
	struct schema_pool *pool;
	size_t parse_count;

	/* Private. */
	struct map earlier_files; /* by device and inode */
	struct map by_content, refusals; /* by hash and byte order */
	struct map latest; /* by identity: the file to compare the next with */
	VECTOR(struct error *) errors;
	bool has_schema;
};

void metadata_loader_deinit(struct metadata_loader *loader);

/* Makes known a @file of the snapshot before. */
void metadata_loader_remember(struct metadata_loader *loader, struct metadata_file *file);

/* Give it directories in order. It may drop the schema of @ret, or of an earlier one. */
struct error *metadata_loader_load(struct metadata_loader *loader, const struct found_trace *found,
				   const struct correction *correction, struct metadata_file *ret);

/* Gives @file, called @name, its schema again if that was dropped. Errors do not name the file. */
struct error *metadata_loader_restore(struct metadata_loader *loader, const char *name,
				      struct metadata_file *file);

#endif
