/*
 * The workers render segments, and the caller writes them in order. Without an index, a segment's
 * size is a guess from the packets' ranges and from how much text their input has given so far.
 *
 * A segment counts only if it is written whole. One that fails, grows too large, or has more than
 * the sink wants is printed again event by event. So the bytes before an error are written, memory
 * is bounded, and no damage is reported from beyond the last line.
 */
#include "view/write_all.h"

#include "base/task_ring.h"
#include "format/printer.h"
#include "view/block_sources.h"
#include "view/write_events.h"

/* Of input. Each is twice the one before, so that the first line waits for little. */
#define FIRST_SEGMENT (32 * KIB)
/* Of text, however small the cache is. */
#define LEAST_SEGMENT (256 * KIB)
/* How many times its expected size a segment may have. */
#define TOLERATED_EXCESS 4
/* Text for each byte of input, until some is known. */
#define FIRST_EXPANSION 8

/* Stays in the core's own cache between being gathered and being written. */
#define OUTPUT_SIZE (128 * KIB)

struct pending_segment {
	struct segment *segment;
	uint64_t input; /* as estimated */
};

struct writer {
	struct output *output;
	struct segment_source source;
	struct block_merger merger;
	struct merge_pos planned; /* where the last segment ends */
	bool cannot_plan; /* the merger has failed */

	struct task_ring ring;
	struct pending_segment slots[MOST_RING_SLOTS];
	uint64_t most_text, next_input;
	/* Of the segments that were written, with the later ones weighing more. */
	double text_seen, input_seen;
	char *gathered;
};

static void writer_deinit(struct writer *writer)
{
	task_ring_cancel(&writer->ring);
	for (size_t i = 0; i < writer->ring.size; i++)
		segment_destroy(writer->slots[i].segment);
	block_merger_deinit(&writer->merger);
	stream_stops_destroy(writer->source.stops);
	free(writer->gathered);
}

/* The table of packets does not say where a stream's last events are; a walk to its end does. */
static void close_walked_blocks(struct writer *writer)
{
	vector_for_each(block, &writer->merger.open.list) {
		struct resume_point start = stream_stops_find(writer->source.stops, block->stream,
							      &writer->planned, block->start)
						    .resume;
		if (stream_pos_compare(start.at, block->end) >= 0)
			block->last_key = block->likely_last_key = INT64_MIN;
	}
}

static struct error *submit_next(struct writer *writer)
{
	close_walked_blocks(writer);
	double expansion = writer->text_seen / writer->input_seen;
	/* The more segments are under way, the more often one skips what another is rendering. */
	uint64_t best = segment_best_size(&writer->merger) * MAX(writer->ring.size / 4, 1);
	uint64_t text = MIN(best, writer->most_text);
	uint64_t input =
		MIN(writer->next_input, (uint64_t)((double)text / MAX(expansion, 1)) + KIB);
	writer->next_input = 2 * input;
	struct merge_pos end;
	TRY(block_merger_plan(&writer->merger, &writer->planned, input, &end));

	struct pending_segment *pending = &writer->slots[task_ring_free_slot(&writer->ring)];
	if (!pending->segment)
		pending->segment = segment_create(&writer->source);
	struct segment *segment = pending->segment;
	segment_plan(segment, &writer->merger, writer->planned, end);
	writer->planned = end;
	pending->input = segment->expected_size;
	segment->text_limit = TOLERATED_EXCESS * writer->most_text;
	segment->expected_size =
		(uint64_t)MIN((double)pending->input * expansion, (double)writer->most_text);
	task_ring_submit(&writer->ring, &segment->task);
	return NULL;
}

static void fill_ring(struct writer *writer)
{
	while (task_ring_has_room(&writer->ring) && !writer->cannot_plan &&
	       writer->planned.stream != MERGE_POS_END.stream) {
		struct error *err = submit_next(writer);
		writer->cannot_plan = err;
		error_destroy(err);
	}
}

static struct error *write_blocks(struct writer *writer, const struct segment *segment)
{
	AUTO_VECTOR(struct stream_range) streams = { 0 };
	vector_for_each(block, &segment->blocks.list) {
		struct resume_point start = stream_stops_find(writer->source.stops, block->stream,
							      &segment->begin, block->start)
						    .resume;
		vector_push(&streams, (struct stream_range){ block->stream, start, block->end });
	}
	return write_events(writer->output, &writer->source,
			    &(struct event_range){ segment->begin, segment->end, streams.items,
						   streams.count });
}

static struct error *write_text(struct writer *writer, const struct segment *segment)
{
	trace_index_note_damage(writer->source.selection->trace_index, &segment->problems);
	writer->output->sink->written->has_events |= segment->text.length != 0;
	for (size_t at = 0, size; (size = MIN(segment->text.length - at, OUTPUT_SIZE));
	     at += size) {
		segment_copy(segment, at, size, writer->gathered);
		TRY(output_give(writer->output, writer->gathered, size));
	}
	return NULL;
}

static struct error *write_next(struct writer *writer)
{
	struct pending_segment *pending = &writer->slots[task_ring_join(&writer->ring)];
	struct segment *segment = pending->segment;
	writer->text_seen = writer->text_seen * 0.75 + (double)segment->text.length;
	writer->input_seen = writer->input_seen * 0.75 + (double)pending->input + 1;
	if (!segment->error && segment->text.length < writer->output->left)
		return write_text(writer, segment);
	error_destroy(segment->error);
	segment->error = NULL;
	return write_blocks(writer, segment);
}

/* From where planning failed. If the cause is still there, this finds how far it lets us get. */
static struct error *write_rest(struct writer *writer)
{
	const struct selection *selection = writer->source.selection;
	AUTO_VECTOR(struct stream_range) streams = { 0 };
	for (size_t i = 0; i < selection->stream_count; i++) {
		struct stream_range range = { .stream = i };
		stream_index_find_packets(selection->streams[i].stream_index,
					  MAX(selection->from, writer->planned.key),
					  selection->until, &range.start.at.packet,
					  &range.end.packet);
		vector_push(&streams, range);
	}
	return write_events(writer->output, &writer->source,
			    &(struct event_range){ writer->planned, MERGE_POS_END, streams.items,
						   streams.count });
}

/* Each segment would unpack again the packets that it shares with the one before. */
static bool is_packed(const struct selection *selection)
{
	for (size_t i = 0; i < selection->stream_count; i++) {
		const struct packet_list *list = &selection->streams[i].stream_index->list;
		if (list->packet_count && packet_list_get(list, 0).packed)
			return true;
	}
	return false;
}

static struct error *write_lines(struct output *output, struct segment_source source, size_t memory)
{
	if (is_packed(source.selection))
		return write_events(output, &source, NULL);
	struct pool *pool = source.selection->trace_index->context->pool;
	AUTO(writer) writer = { .output = output,
				.source = source,
				.planned = MERGE_POS_START,
				.ring = task_ring_for(pool, 2),
				.next_input = FIRST_SEGMENT,
				.text_seen = FIRST_EXPANSION * KIB,
				.input_seen = KIB,
				.gathered = xmalloc(OUTPUT_SIZE) };
	writer.source.stops = stream_stops_create(source.selection->stream_count);
	uint64_t share = memory / writer.ring.size;
	writer.most_text = MAX((uint64_t)((double)share / SEGMENT_OVERHEAD), LEAST_SEGMENT);
	struct error *err = merge_packet_blocks(&writer.merger, source.selection);
	writer.cannot_plan = err;
	error_destroy(err);
	for (fill_ring(&writer); task_ring_pending(&writer.ring); fill_ring(&writer)) {
		TRY(write_next(&writer));
		if (!output->left)
			return NULL;
	}
	return writer.cannot_plan ? write_rest(&writer) : NULL;
}

struct error *selection_write_all(struct selection *selection, struct table *table,
				  enum layout layout, size_t memory, const struct sink *sink)
{
	TRY(trace_index_find_packets(selection->trace_index));
	struct output output = { sink, sink->limit };
	AUTO_BUFFER header = { 0 };
	put_header_line(selection->trace_index->trace_set->catalog, table, layout, &header);
	TRY(output_give(&output, header.data, header.length));
	if (!output.left) {
		sink->written->last_key = INT64_MIN;
		return NULL;
	}
	AUTO_POINTER(bool) wanted = selection_wanted(selection, table);
	return write_lines(&output, (struct segment_source){ selection, wanted, layout }, memory);
}
