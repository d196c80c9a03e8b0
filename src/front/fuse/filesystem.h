/* The state of one mount, shared by all its requests. */
#ifndef CTFFS_FUSE_FILESYSTEM_H
#define CTFFS_FUSE_FILESYSTEM_H

#define FUSE_USE_VERSION 312
#include <fuse_lowlevel.h>

#include "fuse/inode.h"

/* The session's user data. */
struct filesystem {
	struct volume *volume;
	struct fuse_session *session;
	struct watchdog *watchdog;
	bool mounted_by_caller; /* and so perhaps without ro and default_permissions */
	bool follows;
	bool direct_io; /* reads bypass the page cache */
	uint64_t large_file_size; /* see drop_behind.h */
	struct inode_table inodes;
	struct inode *root;
	uid_t owner;
	gid_t group;
	_Atomic mode_t umask; /* while following, bits may be added */
	unsigned int max_read; /* as in the mount options; 0 for no limit */
	atomic_uint retries[256]; /* by the low bits of a caller; see take_retry() */

	/* Listed so that they can be freed: the kernel releases none when the mount ends. */
	pthread_mutex_t handles_mutex;
	LIST_HEAD(, handle) handles;
};

#endif
