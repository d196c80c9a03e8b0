/*
 * A second process that outlives the daemon by a moment. It passes the daemon's notifications on to
 * the kernel, and unmounts if the daemon dies. Thread-safe.
 */
#ifndef CTFFS_FUSE_WATCHDOG_H
#define CTFFS_FUSE_WATCHDOG_H

#include "base/util.h"

struct fuse_session;

/*
 * Forks, so no thread may have started yet. With @mount_point NULL, it never unmounts. If no
 * process can be had, the daemon notifies the kernel itself.
 */
struct watchdog *watchdog_start(struct fuse_session *session, const char *mount_point);

/* After the session's loop has ended. */
void watchdog_stop(struct watchdog *watchdog);

/*
 * These stand for fuse_lowlevel_notify_inval_inode() and fuse_lowlevel_notify_store(), which the
 * daemon must not call. They return once the kernel has done it. A @size of 0 is to the end.
 */
void watchdog_drop_pages(struct watchdog *watchdog, uint64_t inode, uint64_t offset, uint64_t size);
void watchdog_store_byte(struct watchdog *watchdog, uint64_t inode, uint64_t offset, char byte);

#endif
