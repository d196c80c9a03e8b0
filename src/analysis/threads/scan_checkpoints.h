/*
 * While following, a scan saves its state as some of the last chapters begin, and that of the next
 * snapshot goes on from the latest that still holds.
 */
#ifndef CTFFS_THREADS_SCAN_CHECKPOINTS_H
#define CTFFS_THREADS_SCAN_CHECKPOINTS_H

#include "threads/scan_state.h"

/* Of a scan that has its losses, and no CPU or thread yet. Returns the chapter to go on with. */
size_t scan_restore(struct scan *scan);

/* Just before @chapter. It may find that one not worth saving. */
void scan_save(const struct scan *scan, size_t chapter);

#endif
