/* Who may read a trace, so that what is made of it can be kept as private. */
#ifndef CTFFS_TRACE_ACCESS_H
#define CTFFS_TRACE_ACCESS_H

#include "trace/trace_set.h"

/*
 * The umask for files that belong to @group and show @trace_set. It shuts out the group, or others,
 * unless all of them may read every file of the traces, and every directory from the root down to
 * those. It examines the files as they are now, except for chunks in which nothing has changed
 * since the generation @examined, which may be 0.
 */
mode_t trace_set_umask(const struct trace_set *trace_set, gid_t group, uint64_t examined);

#endif
