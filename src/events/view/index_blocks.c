/* A view's blocks, read from the index a run at a time. */
#include "view/block_sources.h"

/* Blocks are joined only while their lines fit a segment. */
#define MOST_JOINED_TEXT MIB

struct index_blocks {
	struct block_source source;
	const struct view *view;
	struct buffer scratch;
	size_t next_runs[]; /* by stream */
};

/* A run's first key is known before it is loaded. */
static bool peek(const struct block_source *source, size_t index, int64_t *ret)
{
	const struct index_blocks *blocks = CONTAINER_OF(source, const struct index_blocks, source);
	const struct view_stream *stream = &blocks->view->streams.items[index];
	if (blocks->next_runs[index] == stream->runs.count)
		return false;
	*ret = stream->runs.items[blocks->next_runs[index]].selected->outline.start.key;
	return true;
}

static uint64_t input_of(const struct block *block)
{
	return block->start.at.packet == block->end.packet
		       ? (block->end.bit - block->start.at.bit) / 8 + 1
		       : BLOCK_INPUT_BYTES;
}

/* Whether @next comes so soon after @joined that one walk through both costs less than two. */
static bool is_near(const struct view_block *joined, const struct view_block *next)
{
	if (next->start.at.packet != joined->end.packet)
		return next->start.at.packet == joined->end.packet + 1;
	uint64_t first = joined->start.at.packet == joined->end.packet ? joined->start.at.bit : 0;
	return next->start.at.bit - first < BLOCK_INPUT_BYTES * 8;
}

/* Small blocks are for chapters. A seek steps through blocks, so it wants the usual size. */
static void join_blocks(struct view_blocks *blocks, size_t most_in_one)
{
	size_t count = 0, in_last = most_in_one;
	vector_for_each(next, &blocks->list) {
		struct view_block *last = &blocks->list.items[count ? count - 1 : 0];
		if (in_last++ < most_in_one && is_near(last, next) &&
		    last->size + next->size <= MOST_JOINED_TEXT) {
			last->end = next->end;
			last->last_key = next->last_key;
			last->likely_last_key = next->likely_last_key;
			last->size += next->size;
			last->input = MIN(last->input + next->input, BLOCK_INPUT_BYTES);
		} else {
			blocks->list.items[count++] = *next;
			in_last = 1;
		}
	}
	blocks->list.count = count;
}

static struct error *read_run(struct index_blocks *blocks, size_t index, struct view_blocks *out)
{
	const struct view *view = blocks->view;
	const struct view_stream *stream = &view->streams.items[index];
	const struct selected_run *selected = stream->runs.items[blocks->next_runs[index]].selected;
	struct varint_reader in;
	TRY(selection_blocks(view->selection, selected, &blocks->scratch, &in));
	for (struct block block; block_next(&in, selected->unit->first_packet, &block);) {
		uint64_t size = view_bytes(view, stream, block.encoded);
		if (size)
			vector_push(&out->list,
				    (struct view_block){ index, stream->stream_index, block.start,
							 block.end, block.last_key, block.last_key,
							 size, input_of(&block) });
	}
	join_blocks(out, BLOCK_INPUT_BYTES / selected->unit->block_bytes);
	return NULL;
}

/* A seek needs a run of every stream, and asking the store for each would be most of its work. */
static struct error *recall_run(struct index_blocks *blocks, size_t index, struct view_blocks *out)
{
	uint64_t part = hash_u64(hash_u64(1, index), blocks->next_runs[index]);
	AUTO_BUFFER note = { 0 };
	if (view_take_note(blocks->view, part, &note)) {
		vector_reserve(&out->list, note.length / sizeof(struct view_block));
		out->list.count = note.length / sizeof(struct view_block);
		memcpy(out->list.items, note.data, note.length);
		/* The note may be from another snapshot. */
		vector_for_each(block, &out->list)
			block->stream_index = blocks->view->streams.items[index].stream_index;
	} else {
		TRY(read_run(blocks, index, out));
		buffer_append(&note, out->list.items, out->list.count * sizeof(struct view_block));
	}
	if (note.length)
		view_put_note(blocks->view, part, &note);
	return NULL;
}

static struct error *load(struct block_source *source, size_t index, struct view_blocks *out)
{
	struct index_blocks *blocks = CONTAINER_OF(source, struct index_blocks, source);
	TRY(source->is_seeking ? recall_run(blocks, index, out) : read_run(blocks, index, out));
	blocks->next_runs[index]++;
	return NULL;
}

static void destroy(struct block_source *source)
{
	struct index_blocks *blocks = CONTAINER_OF(source, struct index_blocks, source);
	buffer_deinit(&blocks->scratch);
	free(blocks);
}

static struct merge_pos find_seek_point(const struct view *view, uint64_t offset)
{
	size_t low = PARTITION_POINT(i, 0, view->seek_points.count,
				     view->seek_points.items[i].bound <= offset);
	return low ? view->seek_points.items[low - 1].pos : MERGE_POS_START;
}

static bool ends_by(const struct view_run *run, size_t stream, const struct merge_pos *cut)
{
	const struct block *outline = &run->selected->outline;
	return merge_pos_compare(&(struct merge_pos){ outline->last_key, stream, outline->end },
				 cut) <= 0;
}

struct error *merge_view_blocks(struct block_merger *merger, const struct view *view,
				uint64_t offset)
{
	struct index_blocks *blocks =
		xcalloc(1, sizeof(*blocks) + view->streams.count * sizeof(*blocks->next_runs));
	blocks->source = (struct block_source){ view->streams.count, peek, load, destroy,
						.is_seeking = offset != 0 };
	blocks->view = view;
	struct merge_pos seek_point = find_seek_point(view, offset);
	uint64_t passed = 0;
	for (size_t i = 0; i < view->streams.count; i++) {
		const struct view_stream *stream = &view->streams.items[i];
		size_t done = PARTITION_POINT(s, 0, stream->runs.count,
					      ends_by(&stream->runs.items[s], i, &seek_point));
		blocks->next_runs[i] = done;
		passed +=
			done < stream->runs.count ? stream->runs.items[done].before : stream->size;
	}
	TRY(block_merger_init(merger, &blocks->source, passed));
	/* This passes the seek point, since all that starts before it is within its bound. */
	for (const struct view_block *next;
	     (next = block_merger_next(merger)) && merger->opened_bytes + next->size <= offset;)
		TRY(block_merger_open_next(merger));
	struct merge_pos cut = block_merger_pos(merger);
	block_merger_close_before(merger, &cut);
	return NULL;
}
