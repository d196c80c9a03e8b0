/* Opens the paths that a trace names, which may be anything. */
#ifndef CTFFS_SYMBOLS_SYSROOT_H
#define CTFFS_SYMBOLS_SYSROOT_H

#include "base/error.h"

/* The paths are absolute and without links. */
struct sysroot {
	char *path; /* empty for the root */
	char *mount_point; /* our own, where a request would wait for itself; or NULL */
	bool is_given; /* by the user */
};

/* Either may be NULL. Fails unless @path is a directory. */
struct error *sysroot_init(struct sysroot *sysroot, const char *path, const char *mount_point);
void sysroot_deinit(struct sysroot *sysroot);

/* Opens a regular file for reading. Links and `..` are followed as they would be in a chroot. */
struct error *sysroot_open(const struct sysroot *sysroot, const char *path, int *ret);

#endif
