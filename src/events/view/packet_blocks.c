/*
 * Blocks for a selection that has no index. A block is a packet, or several small ones. Only a
 * packet that is too large to guess where its events lie in time is walked, to be cut up.
 *
 * A stream's blocks follow one another without a gap, so that rendering them meets all damage.
 */
#include "view/block_sources.h"

#define LEAST_BLOCK (64 * KIB)
/* For a packet that gives its range of times, and for one that does not. */
#define LARGEST_DATED (4 * MIB)
#define LARGEST_UNDATED (256 * KIB)

struct packets_left {
	struct resume_point start;
	uint32_t end;
};

struct packet_blocks {
	struct block_source source;
	const struct selection *selection;
	struct walker walker;
	struct packets_left by_stream[];
};

static struct resume_point packet_start(const struct packet_list *list, uint32_t packet)
{
	return (struct resume_point){ .at = { packet },
				      .key = packet < list->packet_count
						     ? packet_list_get(list, packet).min_key
						     : INT64_MAX };
}

static uint64_t content_size(const struct packet *packet)
{
	return MIN(packet->content_bits / 8 + 1, packet->size);
}

static bool is_dated(const struct packet *packet)
{
	return packet_has_sound_range(packet) && packet->end > packet->min_key;
}

static bool is_large(const struct packet *packet)
{
	return content_size(packet) > (is_dated(packet) ? LARGEST_DATED : LARGEST_UNDATED);
}

static bool peek(const struct block_source *source, size_t stream, int64_t *ret)
{
	const struct packet_blocks *blocks =
		CONTAINER_OF(source, const struct packet_blocks, source);
	const struct packets_left *left = &blocks->by_stream[stream];
	*ret = left->start.key;
	return left->start.at.packet < left->end && *ret <= blocks->selection->until;
}

/* Ends @block after whole packets, and moves @left there. */
static void take_packets(struct view_block *block, struct packets_left *left)
{
	const struct packet_list *list = &block->stream_index->list;
	uint32_t end = block->start.at.packet;
	struct packet_reader reader = { list->encoded };
	struct packet last;
	do {
		last = *packet_reader_get(&reader, end++);
		block->input += content_size(&last);
	} while (block->input < LEAST_BLOCK && end < left->end &&
		 !is_large(packet_reader_get(&reader, end)));
	left->start = packet_start(list, end);
	block->last_key = left->start.key;
	if (is_dated(&last))
		block->likely_last_key = MIN(last.end, block->last_key);
	else
		block->likely_last_key = end < list->packet_count ? block->last_key : last.min_key;
}

/* Likewise, after some of the events of one packet. */
static struct error *take_events(struct walker *walker, struct view_block *block,
				 struct packets_left *left)
{
	const struct packet_list *list = &block->stream_index->list;
	struct stream_pos first = block->start.at;
	left->start = packet_start(list, first.packet + 1);
	block->last_key = block->start.key;
	walker_expect_input(walker, LEAST_BLOCK + KIB);
	walker_start(walker, list, &block->start, left->start.at);
	while (walker_next(walker)) {
		if (block->input >= LEAST_BLOCK) {
			left->start = walker->resume;
			break;
		}
		block->last_key = walker->resume.key;
		block->input = (walker->event_end - first.bit) / 8;
	}
	block->likely_last_key = block->last_key;
	return walker_finish(walker);
}

static struct error *load(struct block_source *source, size_t stream, struct view_blocks *out)
{
	struct packet_blocks *blocks = CONTAINER_OF(source, struct packet_blocks, source);
	struct packets_left *left = &blocks->by_stream[stream];
	struct view_block block = { .stream = stream,
				    .stream_index = blocks->selection->streams[stream].stream_index,
				    .start = left->start };
	struct packet first = packet_list_get(&block.stream_index->list, block.start.at.packet);
	if (is_large(&first))
		TRY(take_events(&blocks->walker, &block, left));
	else
		take_packets(&block, left);
	block.end = left->start.at;
	block.size = block.input;
	vector_push(&out->list, block);
	return NULL;
}

static void destroy(struct block_source *source)
{
	struct packet_blocks *blocks = CONTAINER_OF(source, struct packet_blocks, source);
	walker_deinit(&blocks->walker);
	free(blocks);
}

struct error *merge_packet_blocks(struct block_merger *merger, const struct selection *selection)
{
	struct packet_blocks *blocks =
		xcalloc(1, sizeof(*blocks) + selection->stream_count * sizeof(*blocks->by_stream));
	blocks->source = (struct block_source){ selection->stream_count, peek, load, destroy };
	blocks->selection = selection;
	walker_init(&blocks->walker);
	blocks->walker.skips_values = true;
	for (size_t i = 0; i < selection->stream_count; i++) {
		const struct stream_index *stream_index = selection->streams[i].stream_index;
		uint32_t first;
		stream_index_find_packets(stream_index, selection->from, selection->until, &first,
					  &blocks->by_stream[i].end);
		blocks->by_stream[i].start = packet_start(&stream_index->list, first);
	}
	return block_merger_init(merger, &blocks->source, 0);
}
