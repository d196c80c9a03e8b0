/* What the trace indexes of one mount share. Under -o follow it has one for each snapshot. */
#ifndef CTFFS_INDEXER_INDEX_CONTEXT_H
#define CTFFS_INDEXER_INDEX_CONTEXT_H

#include <stdatomic.h>

#include "base/map.h"
#include "base/pool.h"
#include "base/vector.h"
#include "format/stamp_style.h"
#include "index/store.h"
#include "indexer/buffer_cache.h"

/* With 2 to 6 KB of sums each. Units are wide past 32 GiB, and 32 MiB each at 1 TB. */
#define MOST_UNITS 32768

/* That a selection's chapters keep in memory: 30 MiB of them, for 16 GiB of input. */
#define MOST_CHAPTER_BLOCKS 262144

struct index_context {
	struct pool *pool;
	struct store *store;
	char *cache_path; /* of the index in the user's cache, if @store is another; else NULL */
	enum stamp_style stamp_style;
	size_t cache_bytes; /* -o cache */
	/* Blocks past this many bytes are kept only in the store, if it can take them. */
	size_t block_allowance;
	atomic_size_t block_bytes;
	atomic_size_t selection_bytes; /* see selection_add_memory() */
	size_t most_units; /* see MOST_UNITS */
	size_t most_chapter_blocks; /* see MOST_CHAPTER_BLOCKS */
	uint32_t most_open_spans; /* see LIMIT_OPEN_SPANS */
	/* For tests without an index: unless 0, blocks are this small, and two make a chapter. */
	size_t tiny_block_bytes;

	/*
	 * While following: every unit_index that some snapshot has, by key. Indexing a large trace
	 * outlasts many snapshots, and what it finds for the first must serve the last.
	 */
	pthread_mutex_t mutex;
	struct map unit_indexes;
	/* Also under the mutex. */
	struct store *cache_store; /* see index_context_writable_store() */
	struct buffer_cache records; /* of parts, for when the store has none */
	struct buffer_cache checkpoints; /* see checkpoints.h */
	struct buffer_cache saved_events; /* of one table in one chapter */
	struct buffer_cache seek_notes; /* see view_take_note() */
	VECTOR(struct buffer) spares; /* the latest last */
	size_t spare_bytes;

	/* Work done, for progress reports and for tests. */
	_Atomic uint64_t units_decoded, blocks_decoded, parts_measured, parts_rendered,
		chapters_scanned, chapters_replayed, packets_ordered, files_hashed;
};

/* It has no store yet; it closes the one that it is given. */
void index_context_init(struct index_context *context, unsigned int threads, size_t cache_bytes);
/* The counts of work stay readable. */
void index_context_deinit(struct index_context *context);

/*
 * Fresh pages cost as much as decoding into them, so large buffers go from one pass to the next.
 * The first gives an empty one with room for @size; the second leaves @buffer zeroed.
 */
struct buffer index_context_take_spare(struct index_context *context, size_t size);
void index_context_give_spare(struct index_context *context, struct buffer *buffer);
void index_context_free_spares(struct index_context *context);

/*
 * For what holds only on this machine: the store, or if that cannot be written, the index in the
 * user's cache. The result may not be writable either.
 */
struct store *index_context_writable_store(struct index_context *context);

#endif
