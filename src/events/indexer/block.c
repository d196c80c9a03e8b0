#include "indexer/block.h"

#define MIXED_LAYOUT_COUNT LAYOUT_TABLE_CSV

/* No line is empty, so a first length of 0 means that none was measured, and none follows. */
static ALWAYS_INLINE void put_lengths(struct buffer *out, const uint64_t *bytes, unsigned int count)
{
	varint_put(out, bytes[0]);
	if (!bytes[0])
		return;
	for (unsigned int layout = 1; layout < count; layout++)
		varint_put(out, bytes[layout]);
}

void totals_encode(struct buffer *out, const struct class_totals_list *classes)
{
	struct class_totals total = { 0 };
	vector_for_each(class_totals, &classes->list) {
		total.count += class_totals->count;
		for (int layout = 0; layout < MIXED_LAYOUT_COUNT; layout++)
			total.bytes[layout] += class_totals->bytes[layout];
	}
	varint_put(out, total.count);
	put_lengths(out, total.bytes, MIXED_LAYOUT_COUNT);
	vector_for_each(class_totals, &classes->list) {
		varint_put(out, class_totals->class);
		varint_put(out, class_totals->count);
		put_lengths(out, class_totals->bytes, LAYOUT_COUNT);
	}
}

static void skip_varints(struct varint_reader *in, unsigned int count)
{
	while (count && varint_more(in))
		count -= *in->at++ < 0x80;
}

/* If there are none, it steps over the 0 that says so. */
static bool has_lengths(struct varint_reader *in)
{
	if (varint_more(in) && *in->at)
		return true;
	skip_varints(in, 1);
	return false;
}

struct varint_reader encoded_totals_classes(struct encoded_totals encoded)
{
	skip_varints(&encoded.bytes, 1);
	if (has_lengths(&encoded.bytes))
		skip_varints(&encoded.bytes, MIXED_LAYOUT_COUNT);
	return encoded.bytes;
}

bool class_totals_next(struct varint_reader *in, struct class_totals *ret)
{
	if (!varint_more(in))
		return false;
	/* A copy stays in registers; any byte read through @in might be a part of it. */
	struct varint_reader copy = *in;
	ret->class = (uint32_t)varint_get(&copy);
	ret->count = varint_get(&copy);
	if (has_lengths(&copy)) {
		for (int layout = 0; layout < LAYOUT_COUNT; layout++)
			ret->bytes[layout] = varint_get(&copy);
	} else {
		memset(ret->bytes, 0, sizeof(ret->bytes));
	}
	*in = copy;
	return true;
}

/* Reads a count, and one of the @length_count lengths after it. */
static void add_totals(struct totals *totals, struct varint_reader *in, enum layout layout,
		       unsigned int length_count)
{
	totals->count += varint_get(in);
	if (!has_lengths(in))
		return;
	skip_varints(in, layout);
	totals->bytes += varint_get(in);
	skip_varints(in, length_count - layout - 1);
}

struct totals encoded_totals_sum(struct encoded_totals encoded, enum layout layout,
				 const bool *wanted)
{
	struct totals totals = { 0 };
	if (!wanted) {
		add_totals(&totals, &encoded.bytes, layout, MIXED_LAYOUT_COUNT);
		return totals;
	}
	for (struct varint_reader in = encoded_totals_classes(encoded); varint_more(&in);) {
		if (wanted[varint_get(&in)]) {
			add_totals(&totals, &in, layout, LAYOUT_COUNT);
			continue;
		}
		skip_varints(&in, 1);
		if (has_lengths(&in))
			skip_varints(&in, LAYOUT_COUNT);
	}
	return totals;
}

void block_encode(struct buffer *out, const struct block *block, uint32_t first_packet)
{
	varint_put(out, block->start.at.packet - first_packet);
	varint_put(out, block->start.at.bit);
	varint_put(out, block->start.clock);
	varint_put(out, (uint64_t)block->start.key);
	varint_put(out, block->start.trusted);
	varint_put(out, block->end.packet - first_packet);
	varint_put(out, block->end.bit);
	varint_put(out, (uint64_t)block->last_key - (uint64_t)block->start.key);
	struct varint_reader encoded = block->encoded.bytes;
	varint_put_bytes(out, encoded.at, (size_t)(encoded.end - encoded.at));
}

bool block_next(struct varint_reader *in, uint32_t first_packet, struct block *ret)
{
	if (!varint_more(in))
		return false;
	ret->start.at.packet = first_packet + (uint32_t)varint_get(in);
	ret->start.at.bit = varint_get(in);
	ret->start.clock = varint_get(in);
	ret->start.key = (int64_t)varint_get(in);
	ret->start.trusted = varint_get(in);
	ret->end.packet = first_packet + (uint32_t)varint_get(in);
	ret->end.bit = varint_get(in);
	ret->last_key = (int64_t)((uint64_t)ret->start.key + varint_get(in));
	ret->encoded.bytes = varint_get_bytes(in);
	return true;
}

void block_runs_deinit(struct block_runs *runs)
{
	vector_for_each(run, &runs->list) {
		buffer_deinit(&run->outline);
		buffer_deinit(&run->blocks);
	}
	free(runs->list.items);
	*runs = (struct block_runs){ 0 };
}

void run_builder_init(struct run_builder *builder, struct block_runs *runs, uint32_t first_packet,
		      size_t class_count)
{
	*builder = (struct run_builder){ runs, first_packet, BLOCKS_PER_RUN };
	totals_by_class_init(&builder->totals, class_count);
}

/* Without the room that growing has left over. */
static struct buffer tight_copy(const struct buffer *buffer)
{
	struct buffer copy = { 0 };
	buffer_append(&copy, buffer->data, buffer->length);
	return copy;
}

static void end_run(struct run_builder *builder)
{
	if (!builder->block_count)
		return;
	AUTO_BUFFER encoded = { 0 };
	AUTO_BUFFER outline = { 0 };
	totals_encode(&encoded, &builder->totals.classes);
	builder->outline.encoded.bytes = varint_reader(encoded.data, encoded.length);
	block_encode(&outline, &builder->outline, builder->first_packet);
	vector_push(&builder->runs->list,
		    (struct block_run){ tight_copy(&outline), tight_copy(&builder->blocks) });
	totals_by_class_clear(&builder->totals);
	builder->blocks.length = builder->block_count = 0;
}

void run_builder_add(struct run_builder *builder, const struct block *block)
{
	if (builder->block_count == builder->most_blocks)
		end_run(builder);
	block_encode(&builder->blocks, block, builder->first_packet);
	if (!builder->block_count++)
		builder->outline.start = block->start;
	builder->outline.end = block->end;
	builder->outline.last_key = block->last_key;

	struct class_totals class_totals;
	for (struct varint_reader in = encoded_totals_classes(block->encoded);
	     class_totals_next(&in, &class_totals);)
		totals_by_class_add(&builder->totals, &class_totals);
}

void run_builder_finish(struct run_builder *builder)
{
	end_run(builder);
	buffer_deinit(&builder->blocks);
	totals_by_class_deinit(&builder->totals);
}
