/*
 * Finds which events of a run of blocks are in a range of keys and pass a filter. The index answers
 * for whole runs and blocks where it can; the rest is decoded again. Thread-safe.
 */
#ifndef CTFFS_SELECT_NARROWING_H
#define CTFFS_SELECT_NARROWING_H

#include "indexer/trace_index.h"
#include "select/filter.h"

/* A run of blocks that has selected events. */
struct selected_run {
	struct block outline; /* all its blocks taken as one */
	const struct packet_unit *unit;
	const struct unit_index *unit_index;
	size_t run; /* among that index's */
	/* Used instead of that run, if not NULL. Without blocks, it has that run's by class. */
	const struct block_run *narrowed;
};

struct narrowing {
	struct trace_index *trace_index;
	int64_t from, until;
	const struct filter *filter; /* or NULL */
	bool measures;
};

/* How much of @source, which is not narrowed, is selected, as far as its outline tells. */
enum overlap narrowing_overlap(const struct narrowing *narrowing,
			       const struct selected_run *source);

/* Adds the runs of the selected events of @source to @ret. It can be interrupted. */
struct error *narrowing_run(const struct narrowing *narrowing, const struct selected_run *source,
			    struct block_runs *ret);

/* See selection_blocks(). */
struct error *narrowing_blocks(const struct narrowing *narrowing,
			       const struct selected_run *selected, struct buffer *scratch,
			       struct varint_reader *ret);

/* The key of the first event of @selected, and of its last. Each may decode a block. */
struct error *narrowing_first_key(const struct narrowing *narrowing,
				  const struct selected_run *selected, int64_t *ret);
struct error *narrowing_last_key(const struct narrowing *narrowing,
				 const struct selected_run *selected, int64_t *ret);

#endif
