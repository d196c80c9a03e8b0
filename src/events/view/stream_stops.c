/*
 * A segment may overtake an earlier one, and leave a stop that is too late for it. So a few are
 * kept for each stream; one that finds none skips from the start of its block, which is bounded.
 */
#include "view/stream_stops.h"

#include "base/interrupt.h"

#define KEPT_STOPS 2

struct kept_stop {
	struct merge_pos cut;
	struct stream_stop stop;
};

struct stream_stops {
	pthread_mutex_t mutex;
	size_t stream_count;
	struct kept_stop by_stream[][KEPT_STOPS];
};

struct stream_stops *stream_stops_create(size_t stream_count)
{
	struct stream_stops *stops =
		xmalloc(sizeof(*stops) + stream_count * sizeof(*stops->by_stream));
	pthread_mutex_init(&stops->mutex, NULL);
	stops->stream_count = stream_count;
	for (size_t stream = 0; stream < stream_count; stream++) {
		for (size_t i = 0; i < KEPT_STOPS; i++)
			stops->by_stream[stream][i] =
				(struct kept_stop){ MERGE_POS_START, { .next_key = INT64_MIN } };
	}
	return stops;
}

void stream_stops_destroy(struct stream_stops *stops)
{
	if (!stops)
		return;
	pthread_mutex_destroy(&stops->mutex);
	free(stops);
}

size_t stream_stops_memory(const struct stream_stops *stops)
{
	return stops ? stops->stream_count * sizeof(*stops->by_stream) : 0;
}

void stream_stops_put(struct stream_stops *stops, size_t stream, const struct merge_pos *cut,
		      struct stream_stop stop)
{
	SCOPED_LOCK(&stops->mutex);
	/* It replaces that of the same cut, or else that of the earliest. */
	struct kept_stop *kept = stops->by_stream[stream], *old = kept;
	for (size_t i = 1; i < KEPT_STOPS && merge_pos_compare(&old->cut, cut) != 0; i++) {
		if (merge_pos_compare(&kept[i].cut, cut) == 0 ||
		    merge_pos_compare(&kept[i].cut, &old->cut) < 0)
			old = &kept[i];
	}
	if (merge_pos_compare(&old->cut, cut) <= 0)
		*old = (struct kept_stop){ *cut, stop };
}

struct stream_stop stream_stops_find(struct stream_stops *stops, size_t stream,
				     const struct merge_pos *cut, struct resume_point start)
{
	struct stream_stop found = { start, start.key };
	SCOPED_LOCK(&stops->mutex);
	for (size_t i = 0; i < KEPT_STOPS; i++) {
		const struct kept_stop *kept = &stops->by_stream[stream][i];
		if (merge_pos_compare(&kept->cut, cut) > 0)
			continue;
		found.next_key = MAX(found.next_key, kept->stop.next_key);
		if (stream_pos_compare(kept->stop.resume.at, found.resume.at) > 0)
			found.resume = kept->stop.resume;
	}
	return found;
}
