/* profile/stacks.folded: the self time of each stack of calls, for flame graphs. */
#ifndef CTFFS_PROFILE_STACKS_H
#define CTFFS_PROFILE_STACKS_H

#include "spans/history.h"

/*
 * Appends it, for the time at keys from @from to @until. The one table of @history is `calls`. It
 * can be interrupted.
 */
struct error *stacks_write(struct span_history *history, int64_t from, int64_t until,
			   struct buffer *out);

#endif
