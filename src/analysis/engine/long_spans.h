/*
 * What overlaps a window mostly ends in it, or in the next chapter. The rest are few, and the index
 * keeps their rows, so that a window has their true ends without running the chapters after it.
 */
#ifndef CTFFS_ENGINE_LONG_SPANS_H
#define CTFFS_ENGINE_LONG_SPANS_H

#include "engine/driver.h"

/*
 * Gives @sink those of its rows that end in a chapter from @first to the last, and that began
 * before the chapter before that. The first call takes a pass over the trace. It can be
 * interrupted.
 */
struct error *long_spans_give(const struct plan *plan, size_t first, struct span_sink *sink);

/* Has the index keep all that any window of the plan's tables needs. It can be interrupted. */
struct error *plan_index(const struct plan *plan);

#endif
