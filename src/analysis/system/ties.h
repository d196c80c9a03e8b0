/* Two CPUs' events of one moment may come in either order, and a chapter may end between them. */
#ifndef CTFFS_SYSTEM_TIES_H
#define CTFFS_SYSTEM_TIES_H

#include "engine/run.h"

/*
 * Whether the CPU of @turn has a switch for its thread at the key at hand, later in order. That may
 * take decoding. An error fails the pass afterwards, so no state may depend on the answer.
 */
bool turn_ends_now(struct run *run, const struct span *turn);

#endif
