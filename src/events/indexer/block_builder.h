/*
 * Walks events and cuts them into blocks, counting them by class and, if asked, measuring their
 * lines. Where a block ends depends on the input and the model's weights alone, never on whether
 * lines are measured. Not thread-safe.
 */
#ifndef CTFFS_INDEXER_BLOCK_BUILDER_H
#define CTFFS_INDEXER_BLOCK_BUILDER_H

#include "format/length_counter.h"
#include "indexer/block.h"

struct block_builder {
	/* The caller starts its walks, and may set its options. */
	struct walker walker;
	/* If set, only the events that it accepts count. */
	accept_fn *accept;
	void *arg;
	struct run_builder runs;
	size_t input_bytes; /* after which a block ends */

	const struct catalog *catalog;
	const struct packet_list *list;
	uint64_t packet_weight;
	struct buffer encoded;

	bool measures;
	/* The current block's totals: in @counter if it measures, else in @counts. */
	struct length_counter counter;
	struct totals_by_class counts;
};

/* Runs are added to @runs, the last of them by block_builder_deinit(). */
void block_builder_init(struct block_builder *builder, const struct catalog *catalog,
			const struct packet_list *list, uint32_t first_packet,
			struct block_runs *runs);
void block_builder_deinit(struct block_builder *builder);

/* Makes it measure lines, with rel_ns counted from @origin. Call it before the first walk. */
void block_builder_measure(struct block_builder *builder, struct line_formats *formats,
			   int64_t origin);

/* Adds the blocks of the rest of the walk. It can be interrupted. */
struct error *block_builder_run(struct block_builder *builder);

#endif
