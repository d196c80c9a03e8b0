/*
 * Clocks may be any distance apart, so the two ends of a segment need not be near in time, and
 * events are sorted by identity instead. If they do not all fit in memory, each of several passes
 * takes the identities of one hash value.
 */
#include "sync/matching.h"

#include <errno.h>

#include "base/interrupt.h"
#include "base/limits.h"
#include "select/chapters.h"

/* At LIMIT_SEGMENT_EVENTS, a pass then has four million events: 96 MiB. */
#define MOST_PASSES 32

struct segment_events {
	VECTOR(struct segment_event) list;
};

DEFINE_VECTOR_DEINIT(segment_events, list);

struct matching {
	const struct selection *selection;
	const struct segment_classes *classes;
	const struct chapters *chapters;
	bool *wanted; /* by catalog class */
	VECTOR(const struct table *) tables; /* of those classes */
	uint64_t event_count; /* of those tables */
	uint64_t pass, pass_count;

	pthread_mutex_t mutex; /* over the rest */
	struct segment_events events;
	size_t crowded; /* a count of events at which repeats are dropped */
};

static void matching_deinit(struct matching *matching)
{
	free(matching->wanted);
	free(matching->tables.items);
	segment_events_deinit(&matching->events);
	pthread_mutex_destroy(&matching->mutex);
}

int segment_event_compare(const void *a, const void *b)
{
	return segment_id_compare(&((const struct segment_event *)a)->id,
				  &((const struct segment_event *)b)->id);
}

/* Sorts them. Three events of one identity rule it out as well as any more do. */
static void drop_repeats(struct segment_events *events)
{
	vector_sort(&events->list, segment_event_compare);
	struct segment_event *kept = events->list.items;
	size_t count = 0;
	vector_for_each(event, &events->list) {
		if (count < 3 || segment_event_compare(&kept[count - 3], event))
			kept[count++] = *event;
	}
	events->list.count = count;
}

static void collect(struct matching *matching, const struct segment_events *found)
{
	SCOPED_LOCK(&matching->mutex);
	vector_for_each(event, &found->list)
		vector_push(&matching->events.list, *event);
	/* A hash shares out identities evenly, but not the repeats of one. */
	if (matching->events.list.count > matching->crowded) {
		drop_repeats(&matching->events);
		matching->crowded = MAX(matching->crowded, 2 * matching->events.list.count);
	}
}

static bool is_in_pass(const struct matching *matching, const struct segment_id *id)
{
	return matching->pass_count == 1 ||
	       hash_bytes(0, id, sizeof(*id)) % matching->pass_count == matching->pass;
}

static struct error *scan_chapter(void *arg, size_t index)
{
	struct matching *matching = arg;
	TRY(interrupt_check());
	matching->selection->trace_index->context->chapters_scanned++;
	AUTO(event_cursor) cursor;
	event_cursor_init(&cursor, matching->selection, matching->wanted);
	chapters_start_cursor(matching->chapters, index, matching->tables.items,
			      matching->tables.count, &cursor);
	AUTO(segment_events) found = { 0 };
	while (event_cursor_next(&cursor)) {
		struct event *event = event_cursor_event(&cursor);
		struct segment_id id;
		if (!segment_of_event(matching->classes, event, &id) || !is_in_pass(matching, &id))
			continue;
		bool is_received = matching->classes->directions[event->class] == SEGMENT_RECEIVED;
		vector_push(&found.list, (struct segment_event){ id, event_cursor_stream(&cursor),
								 is_received, event->time });
	}
	collect(matching, &found);
	return event_cursor_finish(&cursor);
}

/* @events are sorted. */
static void give_matches(const struct segment_events *events, const struct match_sink *sink)
{
	const struct segment_event *items = events->list.items;
	for (size_t first = 0, end = 0; first < events->list.count; first = end) {
		while (end < events->list.count &&
		       !segment_event_compare(&items[first], &items[end]))
			end++;
		if (end - first != 2)
			continue;
		const struct segment_event *a = &items[first], *b = a + 1;
		if (a->is_received != b->is_received)
			sink->add(sink->arg, a->is_received ? b : a, a->is_received ? a : b);
	}
}

static void choose_tables(struct matching *matching)
{
	const struct catalog *catalog = matching->selection->trace_index->trace_set->catalog;
	matching->wanted = xcalloc(catalog->class_count, sizeof(*matching->wanted));
	AUTO_POINTER(bool) chosen = xcalloc(catalog->tables.count, sizeof(*chosen));
	for (size_t i = 0; i < catalog->class_count; i++) {
		const struct table *table = catalog->classes[i].table;
		matching->wanted[i] = matching->classes->directions[i] != SEGMENT_NONE;
		if (!matching->wanted[i] || chosen[table->index])
			continue;
		chosen[table->index] = true;
		vector_push(&matching->tables, table);
		matching->event_count += matching->selection->table_counts[table->index];
	}
}

struct error *too_many_segment_events(void)
{
	return error_create(EFBIG, "more network events than the limit of %u",
			    LIMIT_SEGMENT_EVENTS);
}

struct error *match_segments(struct selection *selection, const struct segment_classes *classes,
			     const struct match_sink *sink)
{
	AUTO(matching) matching = { selection, classes, .mutex = PTHREAD_MUTEX_INITIALIZER };
	TRY(selection_chapters(selection, &matching.chapters));
	choose_tables(&matching);
	if (matching.event_count > LIMIT_SEGMENT_EVENTS)
		return too_many_segment_events();
	const struct index_context *context = selection->trace_index->context;
	uint64_t room = MAX(context->cache_bytes / sizeof(struct segment_event), 1);
	matching.pass_count = MIN((matching.event_count + room - 1) / room, MOST_PASSES);
	for (; matching.pass < matching.pass_count; matching.pass++) {
		matching.events.list.count = 0;
		matching.crowded = matching.event_count / matching.pass_count * 5 / 4;
		TRY(pool_for(context->pool, matching.chapters->list.count, scan_chapter,
			     &matching));
		vector_sort(&matching.events.list, segment_event_compare);
		give_matches(&matching.events, sink);
		sink->end_batch(sink->arg);
	}
	return NULL;
}
