/* info/summary.txt: at most 24 lines. */
#include "analyses/registry.h"
#include "format/stamp.h"
#include "plots/wording.h"
#include "report/report.h"
#include "report/statistics.h"
#include "report/trace_info.h"
#include "timeline/capacity.h"

#define CLASS_LINES 8
#define STREAM_LINES 4
#define NAME_WIDTH 40
#define BAR_WIDTH 14
#define FACT_WIDTH 72

/* Why no loss is known. */
static const char *word_no_losses(const struct statistics *stats)
{
	if (stats->hides_losses)
		return "Losses are unknown: perf's converter drops its records of them.";
	bool counted = false, uncounted = false;
	for (size_t i = 0; i < stats->selection->stream_count; i++) {
		bool counts = stats->by_stream[i].counts_losses;
		counted |= counts;
		uncounted |=
			!counts && stats->selection->streams[i].stream_index->list.packet_count;
	}
	if (uncounted)
		return counted ? "Some streams do not count their losses; the others report none."
			       : "The tracer does not count its losses.";
	return counted ? "The tracer reports no losses."
		       : "There is no packet yet, so losses are not known.";
}

static void put_warnings(struct buffer *out, struct statistics *stats)
{
	const char *lost = statistics_lost(stats, &stats->total);
	if (lost)
		buffer_printf(out, "WARNING: the tracer lost %s%s; see lost.csv%s\n", lost,
			      stats->losses_cross_window ? " in or near this window" : "",
			      stats->hides_losses ? ". perf's losses are unknown" : "");
	else
		buffer_printf(out, "%s\n", word_no_losses(stats));
	if (stats->problem_count)
		buffer_printf(out, "WARNING: %s met in reading; see problems.txt\n",
			      word_count_of(&stats->arena, stats->problem_count, "problem"));
}

/* Returns whether there is one. */
static bool put_clock_warning(struct buffer *out, struct statistics *stats,
			      const struct host_clocks *clocks)
{
	if (clocks->is_past_limit)
		buffer_puts(out, "WARNING: there are too many network events to compare clocks\n");
	else if (clocks->reversed)
		buffer_printf(out, "WARNING: clocks disagree, with %s reversed; see sync.csv%s\n",
			      word_count_of(&stats->arena, clocks->reversed, "segment"),
			      clocks->applied ? "" : " and -o sync");
	return clocks->is_past_limit || clocks->reversed;
}

static void put_time_line(struct buffer *out, struct statistics *stats, const char *title,
			  int64_t time)
{
	if (time == TIME_NONE)
		return;
	char date[DATE_SIZE];
	date_to_text(time, date);
	uint64_t since = statistics_since_start(stats, time);
	buffer_printf(out, "%-8s%s UTC, at %s\n", title, date,
		      word_time(&stats->arena, since, since));
}

/* Each describe_ function appends one fact about a trace, or nothing. */

static bool describe_entry(struct buffer *out, const struct trace *trace, const char *before,
			   const char *name)
{
	const struct environment_entry *entry = trace_class_environment(trace->schema->class, name);
	if (entry) {
		buffer_puts(out, out->length ? before : "");
		environment_put(out, STYLE_TSV, entry);
	}
	return entry;
}

static void describe_tracer(struct buffer *out, const struct trace *trace)
{
	buffer_puts(out, trace_format(trace));
	if (describe_entry(out, trace, " from ", "tracer_name") &&
	    describe_entry(out, trace, " ", "tracer_major"))
		describe_entry(out, trace, ".", "tracer_minor");
}

static void describe_source(struct buffer *out, const struct trace *trace)
{
	describe_entry(out, trace, "", "hostname");
	if (describe_entry(out, trace, " ", "sysname"))
		describe_entry(out, trace, " ", "kernel_release");
	describe_entry(out, trace, " ", "procname");
}

/* One line with the different things that the traces say, as many as fit. */
static void put_fact(struct buffer *out, struct statistics *stats, const char *title,
		     void (*describe)(struct buffer *out, const struct trace *trace))
{
	AUTO_MAP seen = { 0 };
	AUTO_BUFFER line = { 0 };
	size_t left_out = 0, room = FACT_WIDTH - strlen(" and 99,999 more");
	vector_for_each(trace, &stats->traces) {
		AUTO_BUFFER fact = { 0 };
		describe(&fact, *trace);
		if (!fact.length || !map_add(&seen, buffer_string(&fact), fact.length))
			continue;
		if (!line.length)
			buffer_puts(&line, word_fitted(&stats->arena, fact.data, room));
		else if (line.length + strlen("; ") + fact.length <= room)
			buffer_printf(&line, "; %s", word_printable(&stats->arena, fact.data));
		else
			left_out++;
	}
	if (left_out)
		buffer_printf(&line, " and %s more", word_count(&stats->arena, left_out));
	if (line.length)
		buffer_printf(out, "%-8s%s\n", title, buffer_string(&line));
}

/* Returns whether there are any. */
static bool put_spans(struct buffer *out, struct statistics *stats, const struct meanings *meanings)
{
	AUTO_ENGINE engine = engine_create(&(struct engine_options){ 0 }, meanings);
	AUTO(span_tables) tables = { 0 };
	span_tables_find(&tables, engine, stats->selection->table_counts);
	if (!tables.list.count)
		return false;
	AUTO_BUFFER line = { 0 };
	size_t shown = 0, room = FACT_WIDTH - strlen(" and 99 more in ../spans/");
	do {
		const char *path = tables.list.items[shown]->path;
		buffer_printf(&line, "%s%s", shown ? ", " : "",
			      word_fitted(&stats->arena, path, room));
	} while (++shown < tables.list.count &&
		 line.length + strlen(", ") + strlen(tables.list.items[shown]->path) <= room);
	if (shown < tables.list.count)
		buffer_printf(&line, " and %s more",
			      word_count(&stats->arena, tables.list.count - shown));
	buffer_printf(out, "%-8s%s in ../spans/\n", "Spans", buffer_string(&line));
	return true;
}

/* Only a selection by time and host alone has one. */
static bool has_timeline(const struct selection *selection)
{
	return !selection->filter && (!selection->set.is_one_stream ||
				      selection->trace_index->trace_set->streams.count == 1);
}

/* Returns whether there is one. */
static bool put_viewer_window(struct buffer *out, struct statistics *stats, uint64_t length)
{
	if (!length)
		return false;
	uint64_t start = statistics_since_start(stats, stats->total.first);
	buffer_printf(out, "%-8stoo large for Perfetto; ../time/%s..+%s/profile/ fits\n", "Viewer",
		      start ? word_time(&stats->arena, start, start) : "start",
		      word_time(&stats->arena, length, length));
	return true;
}

static void put_ranking_line(struct buffer *out, struct statistics *stats, const char *name,
			     uint64_t events)
{
	double fraction = (double)events / (double)stats->total.events;
	int bar = (int)(fraction * BAR_WIDTH + 0.5);
	buffer_printf(out, "  %s%*s %14s %5.1f%%%s", name,
		      (int)(NAME_WIDTH - MIN(character_count(name), NAME_WIDTH)), "",
		      word_count(&stats->arena, events), 100 * fraction, bar ? " " : "");
	while (bar--)
		buffer_putc(out, '#');
	buffer_putc(out, '\n');
}

static void put_ranking(struct buffer *out, struct statistics *stats, const char *title,
			const struct ranking *ranking, size_t lines)
{
	size_t count = ranking->list.count, shown = count > lines ? lines - 1 : count;
	uint64_t rest = stats->total.events;
	buffer_printf(out, "\n%s\n", title);
	for (size_t i = 0; i < shown; i++) {
		const struct ranking_entry *entry = &ranking->list.items[i];
		put_ranking_line(
			out, stats,
			word_fitted_among(&stats->arena, entry->name, NAME_WIDTH, &ranking->names),
			entry->events);
		rest -= entry->events;
	}
	if (shown < count)
		put_ranking_line(out, stats,
				 arena_printf(&stats->arena, "(%s more in summary.json)",
					      word_count(&stats->arena, count - shown)),
				 rest);
}

struct error *report_summary(struct selection *selection, struct host_clocks *clocks,
			     struct buffer *out)
{
	AUTO(statistics) stats;
	TRY(statistics_init(&stats, selection));
	/* One host's critical paths lead into the others too. */
	bool compares_clocks = selection->trace_index->trace_set->traces.count > 1 &&
			       !selection->set.is_one_stream;
	if (compares_clocks)
		TRY(host_clocks_load(clocks));
	uint64_t window = 0;
	if (has_timeline(selection))
		TRY(viewer_window(selection, stats.total.first, &window));
	buffer_printf(out, "%s\n", statistics_headline(&stats));
	put_warnings(out, &stats);
	size_t class_lines =
		CLASS_LINES - (compares_clocks && put_clock_warning(out, &stats, clocks));
	buffer_putc(out, '\n');
	put_time_line(out, &stats, "First", stats.total.first);
	put_time_line(out, &stats, "Last", stats.total.last);
	put_fact(out, &stats, stats.traces.count > 1 ? "Traces" : "Trace", describe_tracer);
	put_fact(out, &stats, "Source", describe_source);
	class_lines -= put_spans(out, &stats, clocks->meanings);
	class_lines -= put_viewer_window(out, &stats, window);
	if (stats.total.events) {
		put_ranking(out, &stats, "Events by class", &stats.classes, class_lines);
		put_ranking(out, &stats, "Events by stream", &stats.streams, STREAM_LINES);
	}
	return NULL;
}
