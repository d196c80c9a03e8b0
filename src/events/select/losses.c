#include "select/losses.h"

/* Sets @ret to how far a counter moved, or 0 if there is none. False if it was reset. */
static bool counter_step(uint64_t before, uint64_t after, unsigned int bits, uint64_t *ret)
{
	*ret = bits ? (after - before) & low_mask(bits) : 0;
	bool restarted = after < before && bits >= WIDE_COUNTER_BITS && *ret >> (bits - 1);
	if (restarted)
		*ret = 0;
	return !restarted;
}

/* @time, or if the packet did not give it, the earliest key from packet @index on. */
static int64_t time_or_min_key(int64_t time, const struct stream_index *stream_index,
			       uint32_t index)
{
	if (time != TIME_NONE || !stream_index->stream->class->clock)
		return time;
	return index < stream_index->list.packet_count
		       ? packet_list_get(&stream_index->list, index).min_key
		       : INT64_MAX;
}

static void add_loss(struct losses *losses, const struct selection *selection, struct loss loss)
{
	const struct stream_index *stream_index = selection->streams[loss.stream].stream_index;
	struct packet_reader reader = { stream_index->list.encoded };
	loss.begin = packet_reader_get(&reader, loss.packet - 1)->end;
	const struct packet *packet = packet_reader_get(&reader, loss.packet);
	loss.end = loss.kind == LOSS_EVENTS ? packet->end : packet->begin;
	int64_t begin = time_or_min_key(loss.begin, stream_index, loss.packet - 1);
	int64_t end =
		time_or_min_key(loss.end, stream_index, loss.packet + (loss.kind == LOSS_EVENTS));
	loss.from = MIN(begin, end);
	loss.until = MAX(begin, end);
	if (MAX(loss.from, selection->from) <= MIN(loss.until, selection->until))
		vector_push(&losses->list, loss);
}

static void find_in_stream(struct losses *losses, const struct selection *selection, size_t stream)
{
	const struct packet_list *list = &selection->streams[stream].stream_index->list;
	struct packet_reader reader = { list->encoded };
	for (uint32_t i = 1; i < list->packet_count; i++) {
		const struct packet before = *packet_reader_get(&reader, i - 1);
		const struct packet *packet = packet_reader_get(&reader, i);
		uint64_t packets, events;
		/* After a restart this is a first packet again, and those report nothing. */
		if (!counter_step(before.sequence, packet->sequence,
				  MIN(before.sequence_bits, packet->sequence_bits), &packets))
			continue;
		counter_step(before.discarded, packet->discarded,
			     MIN(before.discarded_bits, packet->discarded_bits), &events);
		if (events)
			add_loss(losses, selection,
				 (struct loss){ stream, i, LOSS_EVENTS, events });
		if (packets > 1)
			add_loss(losses, selection,
				 (struct loss){ stream, i, LOSS_PACKETS, packets - 1 });
	}
}

static int compare_losses(const void *left, const void *right)
{
	const struct loss *a = left, *b = right;
	if (a->from != b->from)
		return COMPARE(a->from, b->from);
	if (a->stream != b->stream)
		return COMPARE(a->stream, b->stream);
	return a->packet != b->packet ? COMPARE(a->packet, b->packet) : COMPARE(a->kind, b->kind);
}

struct error *losses_find(struct selection *selection, struct losses *ret)
{
	*ret = (struct losses){ 0 };
	if (selection->lossless)
		return NULL;
	TRY(trace_index_find_packets(selection->trace_index));
	for (size_t stream = 0; stream < selection->stream_count; stream++)
		find_in_stream(ret, selection, stream);
	selection->lossless = !ret->list.count;
	vector_sort(&ret->list, compare_losses);
	return NULL;
}
