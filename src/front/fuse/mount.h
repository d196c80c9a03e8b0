/* Mounting a volume, and serving it until it is unmounted. */
#ifndef CTFFS_FUSE_MOUNT_H
#define CTFFS_FUSE_MOUNT_H

#include "paths/volume.h"

struct mount_options {
	const char *mount_point; /* absolute */
	const char *const *fuse_options;
	size_t fuse_option_count;
	bool foreground;
	bool follow;
	bool direct_io;
	bool auto_unmount; /* if we are killed */
};

/* Fails, with libfuse's own words, if it does not know one of the options. */
struct error *mount_check_options(const struct mount_options *options);

/* Whether @path is /dev/fd/N for a /dev/fuse, which whoever started us has mounted. */
bool mount_point_is_descriptor(const char *path);

/* The absolute path of a directory to mount on, or such a descriptor's. The caller frees it. */
struct error *mount_resolve_point(const char *path, char **ret);

/* Unless in the foreground, this process exits once the mount is usable, and a child returns. */
struct error *mount_serve(struct volume *volume, const struct mount_options *options);

#endif
