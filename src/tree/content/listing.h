/* The names in a directory of the tree. */
#ifndef CTFFS_CONTENT_LISTING_H
#define CTFFS_CONTENT_LISTING_H

#include "base/vector.h"

struct listing_entry {
	char *name;
	bool is_directory;
};

/* A zeroed one is empty. */
struct listing {
	VECTOR(struct listing_entry) entries;
};

void listing_deinit(struct listing *listing);

void listing_add(struct listing *listing, const char *name, bool is_directory);

/* Adds the first component of @path: a directory if more follow, else a file ending in @suffix. */
void listing_add_path(struct listing *listing, const char *path, const char *suffix);

/* Sorts by name, and drops repeats. */
void listing_sort(struct listing *listing);

#endif
