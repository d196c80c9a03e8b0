/* The requests of libfuse's low-level API, answered from a volume. */
#ifndef CTFFS_FUSE_OPERATIONS_H
#define CTFFS_FUSE_OPERATIONS_H

#include "fuse/filesystem.h"

/* Sets up the inodes, with @top as the root, and the handles. The caller sets the other members. */
void filesystem_init(struct filesystem *filesystem, const struct entry_kind *top);
void filesystem_deinit(struct filesystem *filesystem);

extern const struct fuse_lowlevel_ops filesystem_operations;

#endif
