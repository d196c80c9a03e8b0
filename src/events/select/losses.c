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
	loss.begin = loss.packet ? packet_reader_get(&reader, loss.packet - 1)->end : TIME_NONE;
	const struct packet *packet = packet_reader_get(&reader, loss.packet);
	loss.end = loss.kind == LOSS_EVENTS ? packet->end : packet->begin;
	int64_t begin = loss.packet ? time_or_min_key(loss.begin, stream_index, loss.packet - 1)
				    : INT64_MIN;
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
	/* A first packet's counter may include losses from before the trace, such as a chunk's. */
	if (list->packet_count && packet_reader_get(&reader, 0)->discarded)
		add_loss(losses, selection, (struct loss){ stream, 0, LOSS_EVENTS });
	for (uint32_t i = 1; i < list->packet_count; i++) {
		const struct packet before = *packet_reader_get(&reader, i - 1);
		const struct packet *packet = packet_reader_get(&reader, i);
		uint64_t packets, events = 0;
		bool goes_on =
			counter_step(before.sequence, packet->sequence,
				     MIN(before.sequence_bits, packet->sequence_bits), &packets) &&
			counter_step(before.discarded, packet->discarded,
				     MIN(before.discarded_bits, packet->discarded_bits), &events);
		if (goes_on ? events : before.discarded | packet->discarded)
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

void loss_totals_add(struct loss_totals *totals, const struct loss *loss)
{
	uint64_t *sum = &totals->counts[loss->kind];
	*sum += MIN(loss->count, UINT64_MAX - *sum);
	totals->has_unknown_size |= !loss->count;
}

bool trace_hides_losses(const struct trace *trace)
{
	return trace_class_is_from_perf(trace->schema->class);
}

bool stream_counts_losses(const struct stream_index *stream_index)
{
	if (!stream_index->list.packet_count || trace_hides_losses(stream_index->stream->trace))
		return false;
	struct packet first = packet_list_get(&stream_index->list, 0);
	return first.discarded_bits | first.sequence_bits;
}
