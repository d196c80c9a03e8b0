/*
 * The directories that the last search read, kept until they may have changed, so that following a
 * trace of many directories costs what has changed in it. Not thread-safe.
 */
#ifndef CTFFS_TRACE_DIRECTORY_CACHE_H
#define CTFFS_TRACE_DIRECTORY_CACHE_H

#include "trace/directory.h"

struct directory_cache *directory_cache_create(struct root *root);
void directory_cache_destroy(struct directory_cache *cache);

/* For poll(): readable when some directory has changed. -1 if there is no inotify to be had. */
int directory_cache_fd(const struct directory_cache *cache);

/* Takes note of what that tells. Returns whether there was anything. */
bool directory_cache_take_events(struct directory_cache *cache);

/*
 * Reads again those that may have changed, and if it @sweeps, some of the others in turn. Returns
 * whether any did change. What the cache has given out is then no longer valid.
 */
bool directory_cache_refresh(struct directory_cache *cache, bool sweeps);

/* As directory_read(). */
struct directory directory_cache_get(struct directory_cache *cache, const char *path,
				     enum directory_detail detail);

/* Forgets those that nobody has got since the last call. */
void directory_cache_prune(struct directory_cache *cache);

#endif
