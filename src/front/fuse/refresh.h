/*
 * Keeps an inode's size and bytes up to date. On a plain mount they are found once. Under
 * -o follow, each new snapshot either makes the file longer or gives its path to another inode.
 *
 * Both functions may wait for the index. On their ESTALE the kernel looks the path up again, once,
 * and so finds the inode that replaced this one.
 */
#ifndef CTFFS_FUSE_REFRESH_H
#define CTFFS_FUSE_REFRESH_H

#include "fuse/filesystem.h"

/* Afterwards, inode_state() has the file's size. */
struct error *refresh_size(struct filesystem *filesystem, struct inode *inode, bool is_retry);

/* For a file that is not volatile. inode_close() undoes it. A retry takes any version. */
struct error *refresh_and_open(struct filesystem *filesystem, struct inode *inode, bool is_retry);

/*
 * Notes bytes of @content before they go to a reader. @ret is false if the inode has had a later
 * version since, which may differ there: they must be read again.
 */
struct error *refresh_note_read(struct inode *inode, struct content *content, uint64_t offset,
				size_t size, const char *bytes, bool *ret);

#endif
