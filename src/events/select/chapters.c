/*
 * Where to cut. Blocks are taken in the order in which they start, and each is credited with the
 * size of the block before it in its stream: that one is complete, whereas a stream's last block
 * may yet grow. A cut comes at the start of the block that brings the credit up to a chapter's
 * size.
 *
 * The first chapters keep their blocks. Past a limit they do not, and a cursor that starts on one
 * finds its blocks again in the selection's runs.
 */
#include "select/chapters.h"

#include "base/interrupt.h"

/* Some 130,000 kernel events: a few milliseconds of work, and a few MiB of output. */
#define LEAST_CHAPTER_BYTES (4 * MIB)

/*
 * A chapter decodes part of one block a stream in vain, so it grows with the streams that start
 * blocks in it. But what it gives is held in memory whole, so among still more streams it is the
 * blocks that shrink.
 */
#define BLOCKS_PER_STREAM 4
#define BLOCKS_IN_LARGEST 256

struct chapter_block {
	struct stream_range range;
	int64_t last_key;
	uint64_t hash; /* of its events */
	bool has_problems; /* its unit has */
	uint32_t input_bytes, event_count;
	struct table_set tables;
};

struct chapter_blocks {
	VECTOR(struct chapter_block) list;
};

DEFINE_VECTOR_DEINIT(chapter_blocks, list);

/* Where cutting is in one stream. */
struct cut_stream {
	size_t next_run;
	struct chapter_blocks blocks; /* of the run before that */
	size_t next; /* among those */
	uint32_t previous_bytes; /* of the block that was taken last */
	size_t last_chapter; /* where it last started a block, plus one */
};

struct cutter {
	struct chapters *chapters;
	struct cut_stream *streams;
	struct heap heap; /* of streams, by their next block */
	struct buffer scratch;
	size_t room; /* for blocks that chapters keep */

	/* The chapter being made, and the blocks that may have events in it. */
	struct chapter chapter;
	struct chapter_blocks blocks;
	uint64_t credit;
	size_t starting_streams;
};

static struct merge_pos block_start(const struct chapter_block *block)
{
	return (struct merge_pos){ block->range.start.key, block->range.stream,
				   block->range.start.at };
}

static struct merge_pos block_end(const struct chapter_block *block)
{
	return (struct merge_pos){ block->last_key, block->range.stream, block->range.end };
}

static bool starts_before(const struct block *block, size_t stream, const struct merge_pos *cut)
{
	return merge_pos_compare(&(struct merge_pos){ block->start.key, stream, block->start.at },
				 cut) < 0;
}

static bool ends_after(const struct block *block, size_t stream, const struct merge_pos *cut)
{
	return merge_pos_compare(&(struct merge_pos){ block->last_key, stream, block->end }, cut) >
	       0;
}

static uint64_t input_bytes(const struct packet_list *list, const struct block *block)
{
	uint64_t bits = block->end.bit;
	struct packet_reader reader = { list->encoded };
	for (uint32_t i = block->start.at.packet; i < block->end.packet; i++) {
		const struct packet *packet = packet_reader_get(&reader, i);
		bits += MIN(packet->content_bits, packet->size * 8);
	}
	/* Positions in a packed packet count what it expands to, which may be more. */
	return (bits - MIN(bits, block->start.at.bit)) / 8;
}

static struct chapter_block describe_block(const struct chapters *chapters, size_t stream,
					   const struct packet_unit *unit,
					   const struct block *block)
{
	const struct packet_list *list = &unit->stream_index->list;
	const struct catalog_class *classes =
		chapters->selection->trace_index->trace_set->catalog->classes + list->first_class;
	const uint64_t bounds[] = { stream,
				    block->start.at.packet,
				    block->start.at.bit,
				    block->end.packet,
				    block->end.bit,
				    unit->hash };
	struct chapter_block described = {
		.range = { .stream = stream, .start = block->start, .end = block->end },
		.last_key = block->last_key,
		.hash = hash_string(hash_bytes(0, bounds, sizeof(bounds)),
				    unit->stream_index->stream->name),
		.has_problems = packet_unit_index(unit)->problems.list.count,
		.input_bytes = (uint32_t)MIN(input_bytes(list, block), UINT32_MAX),
	};
	struct class_totals totals;
	for (struct varint_reader in = encoded_totals_classes(block->encoded);
	     class_totals_next(&in, &totals);) {
		described.event_count += (uint32_t)totals.count;
		uint8_t bit = chapters->table_bits[classes[totals.class].table->index];
		described.tables.bits[bit / 64] |= UINT64_C(1) << bit % 64;
	}
	return described;
}

/* Adds those of a run's blocks that may have events in @range. */
static struct error *add_blocks(const struct chapters *chapters, size_t stream,
				const struct selected_run *run, const struct chapter_range *range,
				struct buffer *scratch, struct chapter_blocks *out)
{
	struct varint_reader in;
	TRY(selection_blocks(chapters->selection, run, scratch, &in));
	for (struct block block; block_next(&in, run->unit->first_packet, &block);) {
		if (!starts_before(&block, stream, &range->end))
			break;
		if (ends_after(&block, stream, &range->begin))
			vector_push(&out->list,
				    describe_block(chapters, stream, run->unit, &block));
	}
	return NULL;
}

static int compare_streams(const void *left, const void *right)
{
	const struct stream_range *a = &((const struct chapter_block *)left)->range;
	const struct stream_range *b = &((const struct chapter_block *)right)->range;
	return a->stream != b->stream ? COMPARE(a->stream, b->stream)
				      : stream_pos_compare(a->start.at, b->start.at);
}

static uint64_t hash_pos(uint64_t seed, const struct merge_pos *pos)
{
	const uint64_t parts[] = { (uint64_t)pos->key, pos->stream, pos->at.packet, pos->at.bit };
	return hash_bytes(seed, parts, sizeof(parts));
}

/*
 * A hash of the events of @block before @cut. Unlike its own hash, it outlasts the growth of the
 * block and of its unit, which in a slow stream may reach over many chapters.
 */
static uint64_t hash_before(const struct selection *selection, const struct chapter_block *block,
			    const struct merge_pos *cut)
{
	const struct stream_index *stream_index =
		selection->streams[block->range.stream].stream_index;
	struct merge_pos start = block_start(block), end = block_end(block);
	uint64_t hash = hash_string(stream_index->list.schema->lineage, stream_index->stream->name);
	hash = hash_pos(hash_pos(hash, &start), merge_pos_compare(&end, cut) < 0 ? &end : cut);
	struct packet_reader reader = { stream_index->list.encoded };
	for (uint32_t i = start.at.packet; i <= end.at.packet; i++) {
		const struct packet *packet = packet_reader_get(&reader, i);
		if (packet->min_key > cut->key)
			break;
		size_t file = data_file_of(packet->file)->index;
		hash = hash_u64(hash, selection->trace_index->packets_by_file[file].identity);
		hash = hash_u64(hash, packet->offset);
	}
	return hash;
}

static uint64_t chapter_hash(const struct cutter *cutter)
{
	const struct selection *selection = cutter->chapters->selection;
	const struct chapter_range *range = &cutter->chapter.range;
	uint64_t hash = selection->filter ? filter_key(selection->filter) : 0;
	bool growing = selection->trace_index->trace_set->growing;
	hash = hash_u64(hash, (uint64_t)selection->trace_index->origin);
	hash = hash_pos(hash_pos(hash, &range->begin), &range->end);
	vector_for_each(block, &cutter->blocks.list)
		hash = hash_u64(hash, growing && !block->has_problems
					      ? hash_before(selection, block, &range->end)
					      : block->hash);
	return hash;
}

static void end_chapter(struct cutter *cutter, struct merge_pos end)
{
	struct chapter *chapter = &cutter->chapter;
	size_t count = cutter->blocks.list.count, unfinished = 0;
	vector_sort(&cutter->blocks.list, compare_streams);
	chapter->range.end = end;
	chapter->key = chapter_hash(cutter);
	if (count <= cutter->room) {
		chapter->blocks = vector_to_arena(&cutter->blocks.list, &cutter->chapters->arena);
		chapter->block_count = count;
		cutter->room -= count;
	}
	vector_for_each(block, &cutter->blocks.list) {
		for (size_t i = 0; i < ARRAY_SIZE(block->tables.bits); i++)
			chapter->tables.bits[i] |= block->tables.bits[i];
		struct merge_pos reach = block_end(block);
		if (merge_pos_compare(&reach, &end) > 0)
			cutter->blocks.list.items[unfinished++] = *block;
	}
	cutter->blocks.list.count = unfinished;
	vector_push(&cutter->chapters->list, *chapter);

	*chapter = (struct chapter){ .range.begin = end };
	cutter->credit = cutter->starting_streams = 0;
}

static void take_block(struct cutter *cutter, struct cut_stream *stream)
{
	const struct chapter_block *block = &stream->blocks.list.items[stream->next++];
	const struct trace_index *trace_index = cutter->chapters->selection->trace_index;
	uint64_t blocks = MIN(cutter->starting_streams * BLOCKS_PER_STREAM, BLOCKS_IN_LARGEST);
	uint64_t size = MAX(blocks * trace_index->block_bytes, LEAST_CHAPTER_BYTES);
	if (trace_index->context->tiny_block_bytes)
		size = trace_index->block_bytes;
	/* One that ends early has many or wide events for its size. A stream's first counts too. */
	cutter->credit += MAX(stream->previous_bytes, trace_index->block_bytes / 2);
	stream->previous_bytes = block->input_bytes;
	if (cutter->credit >= size)
		end_chapter(cutter, block_start(block));
	cutter->starting_streams += stream->last_chapter != cutter->chapters->list.count + 1;
	stream->last_chapter = cutter->chapters->list.count + 1;
	cutter->chapter.input_bytes += block->input_bytes;
	cutter->chapter.event_count += block->event_count;
	vector_push(&cutter->blocks.list, *block);
}

/* Puts a stream in the heap, if it has another block. */
static struct error *await_block(struct cutter *cutter, size_t index)
{
	const struct selected_stream *selected = &cutter->chapters->selection->streams[index];
	struct cut_stream *stream = &cutter->streams[index];
	while (stream->next == stream->blocks.list.count) {
		if (stream->next_run == selected->runs.count)
			return NULL;
		TRY(interrupt_check());
		stream->next = stream->blocks.list.count = 0;
		TRY(add_blocks(cutter->chapters, index, &selected->runs.items[stream->next_run++],
			       &(struct chapter_range){ MERGE_POS_START, MERGE_POS_END },
			       &cutter->scratch, &stream->blocks));
	}
	heap_push(&cutter->heap,
		  (struct heap_entry){ stream->blocks.list.items[stream->next].range.start.key,
				       index });
	return NULL;
}

static void number_tables(struct chapters *chapters, const struct selection *selection)
{
	size_t count = selection->trace_index->trace_set->catalog->tables.count;
	chapters->table_bits = ARENA_NEW(&chapters->arena, uint8_t, count);
	for (size_t i = 0, occurring = 0; i < count; occurring += selection->table_counts[i++] != 0)
		chapters->table_bits[i] = (uint8_t)occurring;
}

static void cutter_deinit(struct cutter *cutter)
{
	for (size_t i = 0; i < cutter->chapters->selection->stream_count; i++)
		chapter_blocks_deinit(&cutter->streams[i].blocks);
	free(cutter->streams);
	heap_deinit(&cutter->heap);
	buffer_deinit(&cutter->scratch);
	chapter_blocks_deinit(&cutter->blocks);
}

static struct error *cut(struct chapters *chapters, const struct selection *selection)
{
	chapters->selection = selection;
	number_tables(chapters, selection);
	AUTO(cutter) cutter = { .chapters = chapters,
				.streams =
					xcalloc(selection->stream_count, sizeof(struct cut_stream)),
				.room = selection->trace_index->context->most_chapter_blocks,
				.chapter.range.begin = MERGE_POS_START };
	for (size_t stream = 0; stream < selection->stream_count; stream++)
		TRY(await_block(&cutter, stream));
	while (cutter.heap.entries.count) {
		size_t stream = cutter.heap.entries.items[0].rank;
		heap_pop(&cutter.heap);
		take_block(&cutter, &cutter.streams[stream]);
		TRY(await_block(&cutter, stream));
	}
	if (cutter.blocks.list.count)
		end_chapter(&cutter, MERGE_POS_END);
	return NULL;
}

struct error *selection_chapters(struct selection *selection, const struct chapters **ret)
{
	TRY(selection_count(selection));
	SCOPED_LONG_LOCK(&selection->mutex);
	if (!selection->chapters) {
		struct chapters *chapters = xcalloc(1, sizeof(*chapters));
		struct error *err = cut(chapters, selection);
		if (err) {
			chapters_destroy(chapters);
			return err;
		}
		selection_add_memory(selection,
				     chapters->arena.allocated +
					     chapters->list.count * sizeof(struct chapter));
		selection->chapters = chapters;
		selection->destroy_chapters = chapters_destroy;
	}
	*ret = selection->chapters;
	return NULL;
}

void chapters_destroy(struct chapters *chapters)
{
	if (!chapters)
		return;
	free(chapters->list.items);
	arena_deinit(&chapters->arena);
	free(chapters);
}

void chapters_find(const struct chapters *chapters, int64_t from, int64_t until, size_t *first,
		   size_t *end)
{
	const struct chapter *list = chapters->list.items;
	size_t count = from <= until ? chapters->list.count : 0;
	*first = PARTITION_POINT(i, 0, count, list[i].range.end.key < from);
	*end = PARTITION_POINT(i, *first, count, list[i].range.begin.key <= until);
}

static bool may_have(const struct chapters *chapters, const struct table_set *set,
		     const struct table *const *tables, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint8_t bit = chapters->table_bits[tables[i]->index];
		if (set->bits[bit / 64] >> bit % 64 & 1)
			return true;
	}
	return false;
}

bool chapters_have_table(const struct chapters *chapters, size_t index, const struct table *table)
{
	return may_have(chapters, &chapters->list.items[index].tables, &table, 1);
}

static struct error *find_blocks(const struct chapters *chapters, const struct chapter_range *range,
				 struct chapter_blocks *out)
{
	AUTO_BUFFER scratch = { 0 };
	for (size_t stream = 0; stream < chapters->selection->stream_count; stream++) {
		const struct selected_run *runs = chapters->selection->streams[stream].runs.items;
		size_t count = chapters->selection->streams[stream].runs.count;
		size_t run = PARTITION_POINT(i, 0, count,
					     !ends_after(&runs[i].outline, stream, &range->begin));
		for (; run < count && starts_before(&runs[run].outline, stream, &range->end); run++)
			TRY(add_blocks(chapters, stream, &runs[run], range, &scratch, out));
	}
	return NULL;
}

struct error *chapters_find_ranges(const struct chapters *chapters, size_t index,
				   const struct table *const *tables, size_t count,
				   struct stream_ranges *ret)
{
	const struct chapter *chapter = &chapters->list.items[index];
	AUTO(chapter_blocks) found = { 0 };
	if (!chapter->blocks)
		TRY(find_blocks(chapters, &chapter->range, &found));
	const struct chapter_block *blocks = chapter->blocks ? chapter->blocks : found.list.items;
	size_t block_count = chapter->blocks ? chapter->block_count : found.list.count;

	const struct chapter_block *previous = NULL; /* if it was taken */
	for (size_t i = 0; i < block_count; i++) {
		const struct chapter_block *block = &blocks[i];
		bool taken = !tables || may_have(chapters, &block->tables, tables, count);
		if (taken && previous && previous->range.stream == block->range.stream)
			vector_last(&ret->list)->end = block->range.end;
		else if (taken)
			vector_push(&ret->list, block->range);
		previous = taken ? block : NULL;
	}
	return NULL;
}

void chapters_start_cursor(const struct chapters *chapters, size_t index,
			   const struct table *const *tables, size_t count,
			   struct event_cursor *cursor)
{
	const struct chapter_range *range = &chapters->list.items[index].range;
	AUTO(stream_ranges) ranges = { 0 };
	struct error *err = chapters_find_ranges(chapters, index, tables, count, &ranges);
	event_cursor_start(cursor, &(struct event_range){ range->begin, range->end,
							  ranges.list.items, ranges.list.count });
	if (err)
		event_cursor_fail(cursor, err);
}
