/* What a timeline has before its events: the kernel's release, the window, and what is missing. */
#ifndef CTFFS_TIMELINE_PREAMBLE_H
#define CTFFS_TIMELINE_PREAMBLE_H

#include "engine/driver.h"
#include "timeline/numbering.h"

/* For the keys from @from to @until, both included. */
struct error *preamble_write(const struct numbering *numbering, int64_t from, int64_t until,
			     const struct span_tables *left_out, struct buffer *out);

#endif
