#include "report/statistics.h"

#include "report/report.h"

static void add_stream(struct statistics *stats, size_t index)
{
	const struct selected_stream *selected = &stats->selection->streams[index];
	struct stream_stats *own = &stats->by_stream[index], *total = &stats->total;
	*own = (struct stream_stats){ selected->event_count, TIME_NONE, TIME_NONE };
	own->counts_losses = stream_counts_losses(selected->stream_index);
	total->counts_losses = own->counts_losses && (!index || total->counts_losses);
	stats->hides_losses |= trace_hides_losses(selected->stream->trace);
	if (!stats->traces.count || *vector_last(&stats->traces) != selected->stream->trace)
		vector_push(&stats->traces, selected->stream->trace);
	vector_push(&stats->streams.names.list,
		    word_printable(&stats->arena, selected->stream->name));
	if (!own->events)
		return;
	vector_push(&stats->streams.list,
		    (struct ranking_entry){ selected->stream->name, own->events, index });
	own->first = selected->first_key;
	own->last = selected->last_key;
	if (own->first != TIME_NONE && (total->first == TIME_NONE || own->first < total->first))
		total->first = own->first;
	total->last = MAX(total->last, own->last);
}

static int compare_busiest_first(const void *left, const void *right)
{
	const struct ranking_entry *a = left, *b = right;
	return a->events != b->events ? COMPARE(b->events, a->events) : COMPARE(a->index, b->index);
}

struct error *statistics_init(struct statistics *stats, struct selection *selection)
{
	*stats = (struct statistics){ .selection = selection };
	/* Counts would do, but text is mostly read next, and would take a second pass. */
	TRY(selection_measure(selection));
	AUTO_PROBLEMS problems = { 0 };
	TRY(report_damage(selection, &problems));
	stats->problem_count = problems_count(&problems);
	TRY(losses_find(selection, &stats->losses));

	const struct trace_set *trace_set = selection->trace_index->trace_set;
	stats->total = (struct stream_stats){ selection->event_count, TIME_NONE, TIME_NONE };
	stats->by_stream = xcalloc(selection->stream_count, sizeof(*stats->by_stream));
	for (size_t i = 0; i < selection->stream_count; i++)
		add_stream(stats, i);
	for (size_t i = 0; !selection->stream_count && i < selection->set.trace_count; i++)
		vector_push(&stats->traces, selection->set.traces[i]);
	vector_for_each(loss, &stats->losses.list) {
		loss_totals_add(&stats->by_stream[loss->stream].lost, loss);
		loss_totals_add(&stats->total.lost, loss);
		stats->losses_cross_window |=
			loss->from < selection->from || loss->until > selection->until;
	}
	for (size_t i = 0; i < trace_set->catalog->tables.count; i++) {
		if (selection->table_counts[i])
			vector_push(
				&stats->classes.list,
				(struct ranking_entry){ trace_set->catalog->tables.items[i]->name,
							selection->table_counts[i], i });
	}
	vector_for_each(entry, &stats->classes.list)
		vector_push(&stats->classes.names.list, word_printable(&stats->arena, entry->name));
	vector_sort(&stats->classes.list, compare_busiest_first);
	vector_sort(&stats->streams.list, compare_busiest_first);
	return NULL;
}

void statistics_deinit(struct statistics *stats)
{
	free(stats->by_stream);
	free(stats->classes.list.items);
	free(stats->classes.names.list.items);
	free(stats->streams.list.items);
	free(stats->streams.names.list.items);
	free(stats->traces.items);
	losses_deinit(&stats->losses);
	arena_deinit(&stats->arena);
}

const char *statistics_headline(struct statistics *stats)
{
	struct arena *arena = &stats->arena;
	const struct stream_stats *total = &stats->total;
	size_t busy = stats->streams.list.count, all = stats->selection->stream_count;
	const char *streams = word_count_of(arena, all, "stream");
	if (!total->events)
		return arena_printf(arena, "No events in %s", streams);
	if (busy < all)
		streams = arena_printf(arena, "%s of %s", word_count(arena, busy), streams);
	uint64_t length = (uint64_t)total->last - (uint64_t)total->first;
	return arena_printf(arena, "%s of %s in %s, %s%s",
			    word_count_of(arena, total->events, "event"),
			    word_count_of(arena, stats->classes.list.count, "class"), streams,
			    total->first == TIME_NONE ? "without a clock" : "over ",
			    total->first == TIME_NONE ? "" : word_duration(arena, length));
}

const char *statistics_lost(struct statistics *stats, const struct stream_stats *counts)
{
	return word_lost(&stats->arena, &counts->lost);
}

uint64_t statistics_since_start(const struct statistics *stats, int64_t time)
{
	int64_t origin = stats->selection->trace_index->origin;
	return time > origin ? (uint64_t)time - (uint64_t)origin : 0;
}
