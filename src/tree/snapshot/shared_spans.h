/* The histories of spans that the files of a snapshot share. */
#ifndef CTFFS_SNAPSHOT_SHARED_SPANS_H
#define CTFFS_SNAPSHOT_SHARED_SPANS_H

#include "snapshot/snapshot.h"
#include "spans/history.h"
#include "spans/listed.h"

/* All of these may wait for the index. Release what they give before the snapshot. */

struct error *snapshot_span_history(struct snapshot *snapshot, const struct span_table *tables,
				    size_t count, struct span_history **ret);

/* The tables that spans/ lists. @ret starts zeroed. */
struct error *snapshot_listed_spans(struct snapshot *snapshot, struct span_tables *ret);

/* The history of those together. */
struct error *snapshot_listed_history(struct snapshot *snapshot, struct span_history **ret);

#endif
