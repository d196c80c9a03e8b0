/* The two passes behind the symbols. Each runs on all workers, and can be interrupted. */
#ifndef CTFFS_SYMBOLS_SYMBOLS_SCAN_H
#define CTFFS_SYMBOLS_SYMBOLS_SCAN_H

#include "symbols/mappings.h"
#include "threads/schedule.h"

/* Appends all loader notes, in order. */
struct error *scan_loader_notes(const struct schedule *schedule, struct buffer *out);

/* For each binary that has calls, appends its index, a count, and that many ascending offsets. */
struct error *scan_called_offsets(const struct schedule *schedule, const struct mappings *mappings,
				  struct buffer *out);

#endif
