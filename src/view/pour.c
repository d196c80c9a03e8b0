#include "view/pour.h"

#include "base/cpu.h"
#include "base/heap.h"
#include "view/scribe.h"

/* What a pipe holds. */
#define OUTPUT_SIZE (64 * KIB)

/* Shared by the read buffers of all streams. */
#define INPUT_BUDGET (16 * MIB)

struct pouring {
	struct selection *selection;
	const bool *wanted;
	enum layout layout;
	/* By lane. A stream has one only from when its first packet is due until it ends. */
	struct scribe **scribes;
	struct heap heap;
	struct buffer text;
	uint64_t left; /* for the sink */
};

static void find_packets(const struct pouring *pouring, size_t lane, uint32_t *first, uint32_t *end)
{
	const struct selection *selection = pouring->selection;
	track_find_packets(selection->lanes[lane].track, selection->from, selection->until, first,
			   end);
}

static struct scribe *open_lane(struct pouring *pouring, size_t lane)
{
	struct scribe *scribe = pouring->scribes[lane] = xmalloc(sizeof(*scribe));
	scribe_init(scribe, pouring->selection, pouring->wanted, pouring->layout);
	scribe->walker.read_size = MIN(scribe->walker.read_size,
				       MAX(INPUT_BUDGET / pouring->selection->lane_count, 4 * KIB));
	uint32_t first, end;
	find_packets(pouring, lane, &first, &end);
	scribe_start(scribe, pouring->selection->lanes[lane].track,
		     &(struct bookmark){ .at = { first } }, (struct position){ end }, INT64_MIN,
		     INT64_MAX);
	return scribe;
}

static struct error *close_lane(struct pouring *pouring, size_t lane)
{
	AUTO_FREE struct scribe *scribe = pouring->scribes[lane];
	pouring->scribes[lane] = NULL;
	if (!scribe)
		return NULL;
	struct error *err = walker_finish(&scribe->walker);
	scribe_deinit(scribe);
	return err;
}

static struct error *drain(struct pouring *pouring, const struct sink *sink)
{
	size_t size = MIN(pouring->text.length, pouring->left);
	pouring->left -= size;
	pouring->text.length = 0;
	return size ? sink->take(sink->arg, pouring->text.data, size) : NULL;
}

static ALWAYS_INLINE struct error *pour_lanes_inline(struct pouring *pouring,
						     const struct sink *sink)
{
	struct heap *heap = &pouring->heap;
	while (heap->entries.count && pouring->text.length < pouring->left) {
		size_t lane = heap->entries.items[0].rank;
		struct scribe *scribe = pouring->scribes[lane];
		if (scribe)
			printer_put(&scribe->printer, &scribe->walker.event, &pouring->text);
		else
			scribe = open_lane(pouring, lane);
		if (scribe_next(scribe)) {
			heap_replace_top(heap,
					 (struct heap_entry){ scribe->walker.mark.key, lane });
		} else {
			heap_pop(heap);
			TRY(close_lane(pouring, lane));
		}
		if (pouring->text.length >= OUTPUT_SIZE)
			TRY(drain(pouring, sink));
	}
	return drain(pouring, sink);
}

FOR_EACH_CPU(struct error *, pour_lanes, (struct pouring * pouring, const struct sink *sink),
	     (pouring, sink))

struct error *selection_pour(struct selection *selection, struct table *table, enum layout layout,
			     const struct sink *sink)
{
	TRY(ledger_scan(selection->ledger));
	AUTO_FREE bool *wanted = selection_wanted(selection, table);
	struct pouring pouring = { selection, wanted, layout,
				   xcalloc(selection->lane_count, sizeof(struct scribe *)),
				   .left = sink->limit };
	for (size_t lane = 0; lane < selection->lane_count; lane++) {
		uint32_t first, end;
		find_packets(&pouring, lane, &first, &end);
		const struct packet *packets = selection->lanes[lane].track->route.packets;
		if (first < end)
			heap_push(&pouring.heap, (struct heap_entry){ packets[first].floor, lane });
	}
	catalog_put_header(selection->ledger->archive->catalog, table, layout, &pouring.text);
	struct error *err = pour_lanes(&pouring, sink);
	for (size_t lane = 0; lane < selection->lane_count; lane++)
		error_destroy(close_lane(&pouring, lane));
	free(pouring.scribes);
	free(pouring.heap.entries.items);
	buffer_deinit(&pouring.text);
	return err;
}
