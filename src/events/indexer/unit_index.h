/*
 * The blocks of one unit: the second level of the index. In the store it is one record with the
 * unit's problems and gaps and the outlines of its runs, and one for the blocks of each run.
 * Thread-safe.
 */
#ifndef CTFFS_INDEXER_UNIT_INDEX_H
#define CTFFS_INDEXER_UNIT_INDEX_H

#include "format/line_formats.h"
#include "indexer/block.h"
#include "indexer/index_context.h"
#include "indexer/record.h"
#include "indexer/stream_index.h"

/* Immutable, and shared between snapshots by counting references. */
struct unit_index {
	atomic_uint references;
	enum record_kind kind; /* RECORD_COUNTS or RECORD_LENGTHS */
	uint64_t key; /* its unit's, hashed with the kind */
	struct block_runs runs;
	struct problems problems;
	struct key_ranges gaps; /* see walker.gaps */
	uint64_t schema_hash;
	size_t kept_bytes; /* its part of index_context.block_bytes */
	/* By run, or NULL. They alone change, under index_context.mutex: see filter_records.h. */
	struct buffer *filter_records;
};

/* How the units of one trace set are indexed. */
struct unit_indexer {
	struct index_context *context;
	struct line_formats *formats;
	int64_t origin;
	bool stores; /* puts what it makes in the store */
	bool shares; /* enters what it makes in index_context.unit_indexes, for later snapshots */
};

/*
 * Takes it from another snapshot or the store, or else decodes the unit. Asked for RECORD_COUNTS,
 * it gives lengths too if those are to be had without decoding.
 */
struct error *unit_index_obtain(const struct unit_indexer *indexer, const struct packet_unit *unit,
				enum record_kind kind, struct unit_index **ret);

/* Another snapshot's, with a reference of the caller's; or NULL. */
struct unit_index *unit_index_find(struct index_context *context, const struct packet_unit *unit,
				   enum record_kind kind);

void unit_index_put(struct index_context *context, struct unit_index *unit_index);

/* The blocks of one run: from memory, or else put in @scratch from the store or by decoding. */
struct error *unit_index_blocks(const struct unit_indexer *indexer, const struct packet_unit *unit,
				const struct unit_index *unit_index, size_t run,
				struct buffer *scratch, struct varint_reader *ret);

#endif
