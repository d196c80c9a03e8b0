/* The directory where archives are unpacked, and indexes go unless the user names a file. */
#ifndef CTFFS_INDEX_CACHE_H
#define CTFFS_INDEX_CACHE_H

#include "base/error.h"

/* For indexes, which are about 1% of a trace, and as much again for unpacked archives. */
#define CACHE_LIMIT_BYTES (UINT64_C(1) << 30)

/* The absolute path of the index of the trace at the absolute path @trace. Nothing is created. */
struct error *cache_path(const char *trace, char **ret);

/* Makes the directory of @path, private to this user. */
struct error *cache_prepare(const char *path);

/*
 * Marks the index @path as used now, and removes the others used longest ago until @limit is kept.
 * Then does cache_prune_unpacked().
 */
void cache_prune(const char *path, uint64_t limit);

/* In an unpacked archive's directory, once it is complete. It starts with its size, a uint64_t. */
#define CACHE_RECEIPT "receipt"

/*
 * Makes the directory for the archive that @key stands for, unless it is there, and marks it as
 * used now. It is not pruned until @lock_fd, and every copy that fork() makes of it, is closed.
 */
struct error *cache_hold_unpacked(uint64_t key, char **path, int *lock_fd);

/* Of the archives beside @path that nobody holds, removes incomplete ones and those past @limit. */
void cache_prune_unpacked(const char *path, uint64_t limit);

/* Calls @visit for each unpacked archive, with its key and directory, until it returns false. */
void cache_visit_unpacked(bool (*visit)(void *arg, uint64_t key, const char *path), void *arg);

/* Unless someone holds it. */
void cache_remove_unpacked(const char *path);

void cache_remove_tree(const char *path);

#endif
