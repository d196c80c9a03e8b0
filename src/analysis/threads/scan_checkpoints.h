/*
 * While following, a scan saves its state as some of the last chapters begin, and that of the next
 * snapshot goes on from the latest that still holds.
 */
#ifndef CTFFS_THREADS_SCAN_CHECKPOINTS_H
#define CTFFS_THREADS_SCAN_CHECKPOINTS_H

#include "threads/scan_state.h"

/*
 * Of a scan that has its losses, and no CPU or thread yet. Returns the chapter to go on with. The
 * CPUs that it adds lack their reach and their edges.
 */
size_t scan_restore(struct scan *scan);

/* Once the CPU states of a chapter have been added. It may find the chapter not worth saving. */
void scan_save(const struct scan *scan);

#endif
