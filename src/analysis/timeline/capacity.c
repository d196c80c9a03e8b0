#include "timeline/capacity.h"

#include "event/time.h"
#include "select/chapters.h"

/* The viewer has 4 GiB, and takes some 700 bytes an event. */
#define VIEWER_EVENTS 6000000

/* LTTng's events take about 30 bytes. Firmware's may be little more than a timestamp. */
#define LEAST_LTTNG_EVENT_BYTES 20
#define LEAST_EVENT_BYTES 5

/* No tracer keeps writing to one stream much faster. */
#define LEAST_NS_PER_EVENT 200

/* To 1, 2, 5, 10, 20 and so on. */
static uint64_t round_down(uint64_t length)
{
	uint64_t unit = 1;
	while (length / unit >= 10)
		unit *= 10;
	return length / unit >= 5 ? 5 * unit : MIN(length / unit, 2) * unit;
}

/* The events before a chapter are all in blocks that start before it. */
struct error *viewer_window(struct selection *selection, int64_t first, uint64_t *ret)
{
	*ret = 0;
	if (selection->event_count <= VIEWER_EVENTS || first == TIME_NONE)
		return NULL;
	const struct chapters *chapters;
	TRY(selection_chapters(selection, &chapters));
	uint64_t count = 0;
	vector_for_each(chapter, &chapters->list) {
		count += chapter->event_count;
		if (count > VIEWER_EVENTS) {
			int64_t end = MAX(chapter->range.begin.key, first);
			*ret = round_down((uint64_t)end - (uint64_t)first);
			break;
		}
	}
	return NULL;
}

uint64_t viewer_window_by_size(const struct trace_set *trace_set, const struct meanings *meanings)
{
	uint64_t most_events = 0;
	vector_for_each(item, &trace_set->files) {
		const struct stream *stream = (*item)->stream;
		if (!stream)
			continue;
		bool is_lttng =
			meanings->traces[meanings_trace(meanings, stream->trace)].origin.is_lttng;
		most_events += (*item)->file.state.size /
			       (is_lttng ? LEAST_LTTNG_EVENT_BYTES : LEAST_EVENT_BYTES);
	}
	if (most_events <= VIEWER_EVENTS || !trace_set_has_clock(trace_set))
		return 0;
	return round_down((uint64_t)VIEWER_EVENTS * LEAST_NS_PER_EVENT / trace_set->streams.count);
}
