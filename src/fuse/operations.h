/* The requests of libfuse's low-level API, answered from a volume. */
#ifndef CTFFS_FUSE_OPERATIONS_H
#define CTFFS_FUSE_OPERATIONS_H

#define FUSE_USE_VERSION 312
#include <fuse_lowlevel.h>

#include "fuse/inode.h"

/* The session's user data. */
struct filesystem {
	struct volume *volume;
	struct fuse_session *session;
	bool follows;
	bool direct_io; /* reads bypass the page cache */
	struct inode_table inodes;
	struct inode *root;
	uid_t owner;
	gid_t group;
	unsigned int max_read; /* as in the mount options; 0 for no limit */

	/* The kernel releases none of them when the mount ends. */
	pthread_mutex_t handles_mutex;
	LIST_HEAD(, handle) handles;
};

/* Of the inodes and the handles. The rest is the caller's. */
void filesystem_init(struct filesystem *filesystem, const struct entry_kind *top);
void filesystem_deinit(struct filesystem *filesystem);

extern const struct fuse_lowlevel_ops filesystem_operations;

#endif
