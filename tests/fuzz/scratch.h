/* A directory in $TMPDIR for test traces: the process's own, and removed at exit. Mishaps abort. */
#ifndef CTFFS_TESTS_SCRATCH_H
#define CTFFS_TESTS_SCRATCH_H

#include "paths/volume.h"

const char *scratch_path(void);

/* @name may have directories in it. */
void scratch_write(const char *name, const void *data, size_t size);
void scratch_clear(void);

/* The directory as a started volume with no index; NULL if it is refused. */
struct volume *scratch_open(unsigned int threads);

/*
 * Likewise, with those @rules or NULL, and in blocks of @block_bytes and chapters of two blocks. If
 * it @forgets, it has memory for few checkpoints and no history.
 */
struct volume *scratch_open_tiny(const char *rules, size_t block_bytes, bool forgets);

/* Replaces @out's contents with up to @most bytes from the start of @path. */
struct error *write_all_into(struct volume *volume, const char *path, uint64_t most,
			     struct buffer *out);

#endif
