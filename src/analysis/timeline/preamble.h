/* What a timeline has before its events: the kernel's release, the window, and what is missing. */
#ifndef CTFFS_TIMELINE_PREAMBLE_H
#define CTFFS_TIMELINE_PREAMBLE_H

#include "engine/driver.h"
#include "engine/scope.h"
#include "timeline/numbering.h"

struct error *preamble_write(const struct numbering *numbering, const struct row_scope *scope,
			     const struct span_tables *left_out, struct buffer *out);

#endif
