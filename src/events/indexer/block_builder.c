#include "indexer/block_builder.h"

#include "base/cpu.h"
#include "base/interrupt.h"

/*
 * Tiny events with long names end a block sooner, since a block is rendered in one go. An event
 * weighs what its class, its arrays and its packet's context do; see LIMIT_EVENT_WEIGHT.
 */
#define BLOCK_WEIGHT (2 * MIB)

/* Resuming in a packed packet unpacks all of it, so it is cut in no more than this many. */
#define BLOCKS_PER_PACKED_PACKET 8

void block_builder_init(struct block_builder *builder, const struct catalog *catalog,
			const struct packet_list *list, uint32_t first_packet,
			struct block_runs *runs)
{
	size_t class_count = list->schema->class->events.count;
	*builder = (struct block_builder){ .input_bytes = BLOCK_INPUT_BYTES,
					   .catalog = catalog,
					   .list = list };
	walker_init(&builder->walker);
	run_builder_init(&builder->runs, runs, first_packet, class_count);
}

void block_builder_measure(struct block_builder *builder, struct line_formats *formats,
			   int64_t origin)
{
	builder->measures = true;
	length_counter_init(&builder->counter, formats, builder->list->first_class,
			    builder->list->schema->class->events.count, origin);
}

void block_builder_deinit(struct block_builder *builder)
{
	walker_deinit(&builder->walker);
	run_builder_finish(&builder->runs);
	length_counter_deinit(&builder->counter);
	totals_by_class_deinit(&builder->counts);
	buffer_deinit(&builder->encoded);
}

static ALWAYS_INLINE bool next_event(struct block_builder *builder)
{
	return walker_next_accepted(&builder->walker, builder->accept, builder->arg);
}

static void start_packet(struct block_builder *builder)
{
	builder->packet_weight = head_weight(&builder->walker.head);
	if (builder->measures)
		length_counter_start_packet(&builder->counter, &builder->walker.event,
					    builder->packet_weight);
}

/* As length_counter_add(), but it only counts. */
static ALWAYS_INLINE uint64_t count_event(struct block_builder *builder, uint32_t class)
{
	struct totals_by_class *counts = &builder->counts;
	uint32_t own = class - builder->list->first_class, index = counts->index_of[own];
	if (likely(index))
		counts->classes.list.items[index - 1].count++;
	else
		totals_by_class_add(counts, &(struct class_totals){ own, 1 });
	return builder->catalog->classes[class].weight + builder->packet_weight;
}

/* As length_counter_add_batch(), but it only counts. */
static const struct event_ref *count_batch(struct block_builder *builder, struct batch batch,
					   uint64_t *weight)
{
	uint64_t sum = *weight;
	const struct event_ref *ref = batch.first;
	for (; ref != batch.end; ref++) {
		uint64_t with_arrays = sum + (ref->bytes ? 0 : ref->weight);
		if (with_arrays >= BLOCK_WEIGHT)
			break;
		sum = with_arrays + count_event(builder, ref->class);
	}
	*weight = sum;
	return ref;
}

/* Adds the walker's event, and those after it that are known to start before bit @limit. */
static ALWAYS_INLINE void add_events(struct block_builder *builder, uint64_t limit,
				     uint64_t *weight)
{
	struct walker *walker = &builder->walker;
	*weight += builder->measures ? length_counter_add(&builder->counter, &walker->event)
				     : count_event(builder, walker->event.class);
	if (builder->accept)
		return;
	uintptr_t end = (uintptr_t)decoder_byte(&walker->decoder, limit + 7);
	struct batch batch = batch_before_address(walker_batch(walker), end);
	walker_pass(walker, builder->measures ? length_counter_add_batch(&builder->counter, batch,
									 weight, BLOCK_WEIGHT)
					      : count_batch(builder, batch, weight));
}

/* The walker is at the block's first event. Returns whether it is at another block's. */
static ALWAYS_INLINE bool fill_block_inline(struct block_builder *builder, struct block *block)
{
	struct walker *walker = &builder->walker;
	uint64_t room = builder->input_bytes * 8;
	if (walker->packet.packed)
		room = MAX(room, walker->content_end / BLOCKS_PER_PACKED_PACKET);
	uint64_t limit = walker->resume.at.bit + room, weight = 0;
	*block = (struct block){ .start = walker->resume, .end = walker->resume.at };
	start_packet(builder);
	for (;;) {
		add_events(builder, limit, &weight);
		block->end.bit = walker->event_end;
		block->last_key = walker->resume.key;
		if (!next_event(builder))
			return false;
		bool same_packet = walker->resume.at.packet == block->end.packet;
		/* Positions start again with each packet. */
		if (unlikely(!same_packet))
			limit -= MIN(limit, block->end.bit);
		weight += walker->weight;
		if (walker->resume.at.bit >= limit || weight >= BLOCK_WEIGHT)
			return true;
		if (unlikely(!same_packet)) {
			block->end.packet = walker->resume.at.packet;
			start_packet(builder);
		}
	}
}

FOR_EACH_CPU(bool, fill_block, (struct block_builder * builder, struct block *block),
	     (builder, block))

struct error *block_builder_run(struct block_builder *builder)
{
	builder->walker.skips_values = !builder->measures && !builder->accept;
	if (!builder->measures && !builder->counts.index_of)
		totals_by_class_init(&builder->counts, builder->list->schema->class->events.count);
	for (bool more = next_event(builder); more;) {
		struct block block;
		more = fill_block(builder, &block);
		struct totals_by_class *totals = builder->measures
							 ? length_counter_read(&builder->counter)
							 : &builder->counts;
		builder->encoded.length = 0;
		totals_encode(&builder->encoded, &totals->classes);
		totals_by_class_clear(totals);
		block.encoded.bytes = varint_reader(builder->encoded.data, builder->encoded.length);
		run_builder_add(&builder->runs, &block);
		TRY(interrupt_check());
	}
	return walker_finish(&builder->walker);
}
