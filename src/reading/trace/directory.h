/* What one directory below a root holds, as far as a search for traces cares. */
#ifndef CTFFS_TRACE_DIRECTORY_H
#define CTFFS_TRACE_DIRECTORY_H

#include "base/arena.h"
#include "trace/file.h"

struct directory_entry {
	const char *path; /* relative to the root */
	const char *name; /* its last part */
	bool is_link;
	/* With links followed. */
	int error; /* an errno, or 0 */
	mode_t mode;
	struct file_state state; /* of a directory, only the id */
};

struct directory {
	int error; /* an errno, or 0 */
	struct file_id id;
	uint64_t permissions; /* a hash of its mode and group */
	const struct directory_entry *entries; /* by name */
	size_t entry_count;
	uint64_t hash; /* differs if anything above does */
	uint64_t names_hash; /* of its entries' names and types alone */
	bool has_aliases; /* some entry has another name, through which it could change */
};

enum directory_detail { DIRECTORY_NAMES, DIRECTORY_STATES };

/* @path is "" for the root. Hidden names and the mount point are left out. */
struct directory directory_read(const struct root *root, const char *path,
				enum directory_detail detail, struct arena *arena);

/* Whether @name, in the directory @path, is that of a metadata file. */
bool names_metadata(const struct root *root, const char *path, const char *name);

/* Whether @name is what LTTng calls the directory of one chunk of a rotating session. */
bool names_chunk(const char *name);

#endif
