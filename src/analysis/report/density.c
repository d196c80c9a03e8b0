/*
 * The index counts events for each block, and for each run of blocks. Where one lasts no longer
 * than a bin, its count is all that a picture can show. A wider block would blur it, so the widest
 * are decoded, and the rest are spread evenly. A stream has fewer wide blocks than there are bins.
 */
#include "report/density.h"

#include "base/interrupt.h"
#include "select/stream_cursor.h"

/* 128 MiB of input at most. */
#define MOST_DECODED_BLOCKS 2048

/* The selected events of a block, or of a run of blocks. */
struct counted_range {
	size_t stream;
	struct resume_point start;
	struct stream_pos end;
	int64_t last_key;
	uint64_t events;
};

struct counted_ranges {
	VECTOR(struct counted_range) list;
};

DEFINE_VECTOR_DEINIT(counted_ranges, list);

static struct counted_range range_of(size_t stream, const struct block *block)
{
	return (struct counted_range){ stream, block->start, block->end, block->last_key,
				       encoded_totals_sum(block->encoded, LAYOUT_TXT, NULL).count };
}

static double *row_of(const struct density *density, size_t stream)
{
	return density->events + stream / density->streams_per_row * density->bin_count;
}

/* With a fraction. */
static double bins_before(const struct density *density, wide_int key)
{
	return density_fraction(density, key) * (double)density->bin_count;
}

static size_t bin_at(const struct density *density, double bins)
{
	return MIN((size_t)bins, density->bin_count - 1);
}

static bool is_wide(const struct density *density, const struct counted_range *range)
{
	return bins_before(density, range->last_key) - bins_before(density, range->start.key) > 1;
}

static void spread_evenly(struct density *density, const struct counted_range *range)
{
	double *row = row_of(density, range->stream), events = (double)range->events;
	double low = bins_before(density, range->start.key);
	double high = bins_before(density, range->last_key);
	size_t first = bin_at(density, low), last = bin_at(density, high);
	if (first == last) {
		row[first] += events;
		return;
	}
	for (size_t bin = first; bin <= last; bin++)
		row[bin] += events * (MIN(high, bin + 1.0) - MAX(low, (double)bin)) / (high - low);
}

static struct error *add_selected(struct density *density, const struct selection *selection,
				  size_t stream, const struct selected_run *selected,
				  struct counted_ranges *wide)
{
	struct counted_range outline = range_of(stream, &selected->outline);
	if (!is_wide(density, &outline)) {
		spread_evenly(density, &outline);
		return NULL;
	}
	TRY(interrupt_check());
	AUTO_BUFFER scratch = { 0 };
	struct varint_reader in;
	TRY(selection_blocks(selection, selected, &scratch, &in));
	for (struct block block; block_next(&in, selected->unit->first_packet, &block);) {
		struct counted_range range = range_of(stream, &block);
		if (is_wide(density, &range))
			vector_push(&wide->list, range);
		else
			spread_evenly(density, &range);
	}
	return NULL;
}

static int compare_widest_first(const void *left, const void *right)
{
	const struct counted_range *a = left, *b = right;
	int order =
		COMPARE((wide_int)b->last_key - b->start.key, (wide_int)a->last_key - a->start.key);
	if (order)
		return order;
	return a->stream != b->stream ? COMPARE(a->stream, b->stream)
				      : stream_pos_compare(a->end, b->end);
}

static struct error *count_by_decoding(struct density *density, struct stream_cursor *cursor,
				       const struct counted_range *range)
{
	TRY(interrupt_check());
	const struct selection *selection = cursor->selection;
	double *row = row_of(density, range->stream);
	selection->trace_index->context->blocks_decoded++;
	stream_cursor_start(cursor, selection->streams[range->stream].stream_index, &range->start,
			    range->end, INT64_MIN, INT64_MAX);
	while (stream_cursor_next(cursor))
		row[bin_at(density, bins_before(density, stream_cursor_key(cursor)))]++;
	return stream_cursor_finish(cursor);
}

struct error *density_fill(struct density *density, const struct selection *selection)
{
	AUTO(counted_ranges) wide = { 0 };
	for (size_t stream = 0; stream < selection->stream_count; stream++) {
		vector_for_each(selected, &selection->streams[stream].runs) {
			if (selected->outline.start.key != TIME_NONE)
				TRY(add_selected(density, selection, stream, selected, &wide));
		}
	}
	vector_sort(&wide.list, compare_widest_first);
	AUTO_POINTER(bool) wanted = selection_wanted(selection, NULL);
	AUTO(stream_cursor) cursor;
	stream_cursor_init(&cursor, selection, wanted);
	for (size_t i = 0; i < wide.list.count; i++) {
		if (i < MOST_DECODED_BLOCKS)
			TRY(count_by_decoding(density, &cursor, &wide.list.items[i]));
		else
			spread_evenly(density, &wide.list.items[i]);
	}
	return NULL;
}
