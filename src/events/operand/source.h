/*
 * Which archive an unpacked copy in the cache came from. Each copy has a note of that archive's
 * path, state and hash. So one that was only touched, moved, linked or copied finds its copy again.
 */
#ifndef CTFFS_OPERAND_SOURCE_H
#define CTFFS_OPERAND_SOURCE_H

#include "trace/file.h"

/* The path follows it on disk. */
struct source_note {
	uint64_t version; /* of unpacking */
	struct file_state state;
	uint64_t hash; /* of all its bytes; 0 until that is known */
};

struct source {
	const char *path; /* absolute */
	struct source_note note;
	bool is_noted; /* as it is, in its copy */
};

/* The key of its copy, or of a new one. It reads the archive only if a note has its size. */
uint64_t source_find_copy(struct source *source);

/* Fills in the hash, unless that is done. Fails if the archive is no longer in its state. */
struct error *source_hash(struct source *source);

/* Into the copy's @directory, if it is not there and the hash is known. */
void source_write_note(const struct source *source, const char *directory);

/* Removes the copies that nobody holds, and whose archive is no longer as their note says. */
void source_remove_outdated_copies(void);

#endif
