/* profile/spans.csv: how long the spans of each name took, the largest total first. */
#ifndef CTFFS_PROFILE_SPAN_PROFILE_H
#define CTFFS_PROFILE_SPAN_PROFILE_H

#include "spans/history.h"

/* Appends it, over the spans that end at keys from @from to @until. It can be interrupted. */
struct error *span_profile_write(struct span_history *history, int64_t from, int64_t until,
				 struct buffer *out);

#endif
