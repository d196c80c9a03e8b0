#include "scan/sizer.h"

#include "base/cpu.h"
#include "base/interrupt.h"

/* A kernel trace has 2,000 events in it, and needs 500 bytes of index for their 40 classes. */
#define BLOCK_BITS (64 * KIB * 8)

/* Tiny events with long names end a block sooner, since a block is rendered in one go. */
#define BLOCK_VOLUME (2 * MIB)

/* Resuming in a packed packet unpacks all of it, so it is cut in no more than this many. */
#define BLOCKS_PER_PACKED_PACKET 8

void sizer_init(struct sizer *sizer, struct catalog *catalog, const struct route *route,
		int64_t origin, uint32_t first_packet, struct spans *spans)
{
	size_t class_count = route->schema->class->events.count;
	*sizer = (struct sizer){ 0 };
	walker_init(&sizer->walker);
	span_builder_init(&sizer->builder, spans, first_packet, class_count);
	meter_init(&sizer->meter, catalog, route->first_class, class_count, origin);
}

void sizer_deinit(struct sizer *sizer)
{
	walker_deinit(&sizer->walker);
	span_builder_finish(&sizer->builder);
	meter_deinit(&sizer->meter);
	buffer_deinit(&sizer->sums);
}

static ALWAYS_INLINE bool next_event(struct sizer *sizer)
{
	return walker_next_accepted(&sizer->walker, sizer->accept, sizer->arg);
}

/* The walker is at the block's first event. Returns whether it is at another block's. */
static ALWAYS_INLINE bool size_block_inline(struct sizer *sizer, struct block *block)
{
	struct walker *walker = &sizer->walker;
	uint64_t room = walker->packet->packed
				? MAX(BLOCK_BITS, walker->content_end / BLOCKS_PER_PACKED_PACKET)
				: BLOCK_BITS;
	uint64_t limit = walker->mark.at.bit + room, volume = 0;
	*block = (struct block){ .start = walker->mark, .end = walker->mark.at };
	meter_start_packet(&sizer->meter, &walker->event);
	for (;;) {
		volume += meter_add(&sizer->meter, &walker->event);
		if (!sizer->accept) {
			uintptr_t end = (uintptr_t)decoder_byte(&walker->decoder, limit + 7);
			struct batch batch = batch_before_address(walker_batch(walker), end);
			walker_pass(walker,
				    meter_add_batch(&sizer->meter, batch, &volume, BLOCK_VOLUME));
		}
		block->end.bit = walker->event_end;
		block->last_key = walker->mark.key;
		if (!next_event(sizer))
			return false;
		bool same_packet = walker->mark.at.packet == block->end.packet;
		/* Positions start again with each packet. */
		if (unlikely(!same_packet))
			limit -= MIN(limit, block->end.bit);
		volume += walker->weight;
		if (walker->mark.at.bit >= limit || volume >= BLOCK_VOLUME)
			return true;
		if (unlikely(!same_packet)) {
			block->end.packet = walker->mark.at.packet;
			meter_start_packet(&sizer->meter, &walker->event);
		}
	}
}

FOR_EACH_CPU(bool, size_block, (struct sizer * sizer, struct block *block), (sizer, block))

struct error *sizer_run(struct sizer *sizer)
{
	for (bool more = next_event(sizer); more;) {
		struct block block;
		more = size_block(sizer, &block);
		struct tally_sheet *sheet = meter_read(&sizer->meter);
		sizer->sums.length = 0;
		sums_encode(&sizer->sums, &sheet->tallies);
		tally_sheet_clear(sheet);
		block.sums.bytes = varint_reader(sizer->sums.data, sizer->sums.length);
		span_builder_add(&sizer->builder, &block);
		TRY(interrupt_check());
	}
	return walker_finish(&sizer->walker);
}
