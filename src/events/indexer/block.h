/*
 * What the index knows about events: how many of each class there are and, if they were measured,
 * how long their lines are, block by block.
 *
 * A block is about 64 KiB of one stream, or less among very many: what a seek decodes. A run is up
 * to 4 MiB of blocks in a row, or more in a wide unit: what is stored as one record. A run's
 * outline is all its blocks taken as one; only outlines have to be in memory.
 */
#ifndef CTFFS_INDEXER_BLOCK_H
#define CTFFS_INDEXER_BLOCK_H

#include "base/varint.h"
#include "format/totals.h"
#include "trace/walker.h"

/*
 * A class_totals_list as varints: the number of all events, their bytes in each layout that mixes
 * classes, then each class's totals. Bytes that were not measured read as 0.
 */
struct encoded_totals {
	struct varint_reader bytes;
};

void totals_encode(struct buffer *out, const struct class_totals_list *classes);

struct totals {
	uint64_t count, bytes;
};

/* Of the classes that are @wanted, by their index in the trace; NULL is all, in a mixed layout. */
struct totals encoded_totals_sum(struct encoded_totals encoded, enum layout layout,
				 const bool *wanted);

/* For `for (in = encoded_totals_classes(encoded); class_totals_next(&in, &totals);)`. */
struct varint_reader encoded_totals_classes(struct encoded_totals encoded);
bool class_totals_next(struct varint_reader *in, struct class_totals *ret);

/* A kernel trace has 2,000 events in it, and needs 500 bytes of index for their 40 classes. */
#define BLOCK_INPUT_BYTES (64 * KIB)

/* From its first event to just after its last. Never empty. */
struct block {
	struct resume_point start;
	struct stream_pos end;
	int64_t last_key;
	struct encoded_totals encoded;
};

/*
 * Packets are stored as counted from @first_packet, so that a record stays true when packets come
 * or go before it.
 */
void block_encode(struct buffer *out, const struct block *block, uint32_t first_packet);
bool block_next(struct varint_reader *in, uint32_t first_packet, struct block *ret);

struct block_run {
	struct buffer outline; /* one block, encoded */
	struct buffer blocks; /* empty if they are only in the store */
};

struct block_runs {
	VECTOR(struct block_run) list;
};

void block_runs_deinit(struct block_runs *runs);

static inline struct block block_run_outline(const struct block_run *run, uint32_t first_packet)
{
	struct varint_reader in = varint_reader(run->outline.data, run->outline.length);
	struct block outline = { 0 };
	block_next(&in, first_packet, &outline);
	return outline;
}

/* 4 MiB of input; a record of about 32 KiB for a kernel trace. */
#define BLOCKS_PER_RUN 64

/* Gathers blocks into runs. */
struct run_builder {
	struct block_runs *runs;
	uint32_t first_packet;
	size_t most_blocks; /* in a run: BLOCKS_PER_RUN, unless it is set before the first */

	struct buffer blocks;
	size_t block_count;
	struct block outline;
	struct totals_by_class totals; /* of the run so far */
};

void run_builder_init(struct run_builder *builder, struct block_runs *runs, uint32_t first_packet,
		      size_t class_count);
void run_builder_add(struct run_builder *builder, const struct block *block);

/* Ends the last run, and frees the builder's own memory. */
void run_builder_finish(struct run_builder *builder);

#endif
