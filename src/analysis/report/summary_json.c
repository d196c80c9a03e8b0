/* info/summary.json */
#include "report/json.h"
#include "report/report.h"
#include "report/statistics.h"
#include "report/trace_info.h"

static void put_time(struct json_writer *json, const char *key, int64_t time)
{
	if (time == TIME_NONE)
		json_put_raw(json, key, "null");
	else
		json_put_integer(json, key, time);
}

static void put_count(struct json_writer *json, const char *key, uint64_t count, bool is_known)
{
	if (is_known)
		json_put_integer(json, key, count);
	else
		json_put_raw(json, key, "null");
}

static void put_counts(struct json_writer *json, const struct stream_stats *counts,
		       bool hides_losses)
{
	json_put_integer(json, "events", counts->events);
	put_time(json, "first_ns", counts->first);
	put_time(json, "last_ns", counts->last);
	put_count(json, "lost_events", counts->lost.counts[LOSS_EVENTS],
		  !hides_losses && !counts->lost.has_unknown_size);
	put_count(json, "lost_packets", counts->lost.counts[LOSS_PACKETS], !hides_losses);
	json_put_raw(json, "counts_losses", counts->counts_losses ? "true" : "false");
}

static void put_stream(struct json_writer *json, const struct stream *stream,
		       const struct stream_stats *counts)
{
	json_open(json, NULL, '{', JSON_ONE_LINE);
	json_put_string(json, "name", stream->name);
	json_put_string_or_null(json, "trace", trace_label(stream->trace));
	put_counts(json, counts, false);
	json_close(json);
}

static void put_trace(struct json_writer *json, const struct trace *trace)
{
	char uuid[UUID_TEXT_SIZE];
	json_open(json, NULL, '{', JSON_ONE_LINE);
	json_put_string_or_null(json, "name", trace_label(trace));
	json_put_string(json, "format", trace_format(trace));
	json_put_string_or_null(json, "uuid", trace_uuid(trace, uuid));
	json_open(json, "environment", '{', JSON_ONE_LINE);
	vector_for_each(entry, &trace->schema->class->environment) {
		if (entry->text)
			json_put_string(json, entry->name, entry->text);
		else
			json_put_integer(json, entry->name, entry->integer);
	}
	json_close(json);
	json_close(json);
}

struct error *report_summary_json(struct selection *selection, struct host_clocks *clocks,
				  struct buffer *out)
{
	AUTO(statistics) stats;
	TRY(statistics_init(&stats, selection));
	bool compares_clocks = !selection->set.is_one_stream;
	if (compares_clocks && selection->trace_index->trace_set->traces.count > 1)
		TRY(host_clocks_load(clocks));
	struct json_writer json = json_begin_report(out);
	put_counts(&json, &stats.total, stats.hides_losses);
	put_time(&json, "origin_ns", selection->trace_index->origin);
	json_put_integer(&json, "problems", stats.problem_count);
	put_count(&json, "reversed_segments", compares_clocks ? clocks->reversed : 0,
		  compares_clocks && !clocks->is_past_limit);

	const struct catalog *catalog = selection->trace_index->trace_set->catalog;
	json_open(&json, "classes", '[', JSON_ALWAYS_LINES);
	vector_for_each(class, &stats.classes.list) {
		json_open_class(&json, catalog->tables.items[class->index]);
		json_put_integer(&json, "events", class->events);
		json_close(&json);
	}
	json_close(&json);

	json_open(&json, "streams", '[', JSON_ALWAYS_LINES);
	for (size_t i = 0; i < selection->stream_count; i++)
		put_stream(&json, selection->streams[i].stream, &stats.by_stream[i]);
	json_close(&json);

	json_open(&json, "traces", '[', JSON_ALWAYS_LINES);
	vector_for_each(trace, &stats.traces)
		put_trace(&json, *trace);
	json_close(&json);
	json_end_report(&json);
	return NULL;
}
