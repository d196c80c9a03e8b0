/* Metadata for a directory whose own cannot be read, as when a crash left one chunk's blank. */
#ifndef CTFFS_TRACE_BORROW_H
#define CTFFS_TRACE_BORROW_H

#include "trace/trace_set.h"

/*
 * The chunk whose metadata declares the UUID in the packets of @found, and has this @correction.
 * NULL if none does, or several that disagree. Call it before group_chunks().
 */
const struct chunk *borrow_find_lender(const struct trace_set *trace_set,
				       const struct found_trace *found,
				       const struct correction *correction);

#endif
