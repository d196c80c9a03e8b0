/* Finds the trace directories below a root, without opening any file. */
#ifndef CTFFS_TRACE_SEARCH_H
#define CTFFS_TRACE_SEARCH_H

#include "base/problems.h"
#include "trace/directory_cache.h"

struct found_file {
	const char *name; /* relative to the root */
	struct file_state state;
};

struct found_trace {
	const char *directory; /* relative to the root; "" for the root itself */
	struct found_file metadata;
	struct found_file *files; /* by name; empty ones too */
	size_t file_count;
	uint64_t names_hash; /* of its directory's entries */
	/* Data files that LTTng's index/ names, and that are not there. */
	const char **missing;
	size_t missing_count;
	uint64_t permissions; /* a hash of those of the directories down to it */
	bool has_other_files; /* beside the root's only_file */
};

struct found_traces {
	struct arena arena;
	VECTOR(struct found_trace) traces; /* by directory */
	VECTOR(const char *) directories; /* all that were looked into */
	struct problems problems;
	/* Differs if anything above does. */
	uint64_t hash;
};

/* With a @cache, which may be NULL, the result lasts only until that is next used. */
void found_traces_search(struct found_traces *found_traces, const struct root *root,
			 struct directory_cache *cache);
void found_traces_deinit(struct found_traces *found_traces);

/*
 * The first file with any bytes in the subdirectories of @directory, in @arena; or NULL. Where its
 * directory has metadata, it is that.
 */
const char *search_file_below(const struct root *root, const char *directory, struct arena *arena);

#endif
