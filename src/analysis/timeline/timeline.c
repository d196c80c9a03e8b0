/*
 * A part is a chapter. The trackers run over it, and each beginning and end is written as it comes.
 * Perfetto keeps the file's order among events of one time, so slices nest as their spans do.
 *
 * The first part also begins the spans that are open as the window starts, and the last ends those
 * that are open as it ends, each at its own time.
 *
 * Timestamps are keys, which are the times except where those run backwards.
 */
#include "timeline/timeline.h"

#include <errno.h>

#include "analyses/registry.h"
#include "base/limits.h"
#include "engine/crossing.h"
#include "engine/history.h"
#include "engine/usable_tables.h"
#include "event/time.h"
#include "format/layout.h"
#include "timeline/arrows.h"
#include "timeline/counters.h"
#include "timeline/fields.h"
#include "timeline/ftrace.h"
#include "timeline/path_track.h"
#include "timeline/preamble.h"
#include "timeline/tracks.h"

/* Raise this when the same spans would give other bytes. */
#define TIMELINE_VERSION 7

/* Between events that have no clock. */
#define CLOCKLESS_STEP_NS 1000

/* What is only being measured is dropped at this size, while it is still in the CPU's cache. */
#define MEASURED_BYTES (64 * KIB)

struct timeline {
	struct parts parts;
	struct plan plan;
	struct row_scope scope;
	/* Without its threads and streams: both ends of a span must be picked alike. */
	struct row_scope window;
	struct numbering numbering;
	struct crossing entering, leaving; /* the window */
	struct critical_path path;
	size_t first_chapter;
};

/* One part's pass. */
struct writer {
	struct span_sink sink;
	const struct timeline *timeline;
	const struct meanings *meanings;
	bool is_written; /* the event at hand, as a beginning or an end */
	int64_t clockless_key; /* where the next event without a clock is shown */
	bool is_measuring;
	uint64_t dropped_bytes;
	/* Each is an iid, or 0 until it is needed. */
	uint32_t *categories; /* by table */
	uint32_t *class_names, *class_words; /* by catalog class */
	uint32_t file_argument;
	/* The last name that is SHOWN_AS_FILES, and its span. */
	struct buffer file;
	struct span file_span;

	struct event_finder finder;
	struct sequence sequence;
	struct fields fields;
	struct tracks tracks;
	struct ftrace ftrace;
	struct counters counters;
};

static struct writer *writer_of(struct span_sink *sink)
{
	return CONTAINER_OF(sink, struct writer, sink);
}

static uint64_t timestamp_of(const struct writer *writer, int64_t key)
{
	return numbering_time(&writer->timeline->numbering, key);
}

static uint64_t size_so_far(const struct writer *writer)
{
	return writer->dropped_bytes + writer->sequence.out->length;
}

/* Between two events. It stops the sink once the part is too large. */
static ALWAYS_INLINE void check_size(struct writer *writer)
{
	struct buffer *out = writer->sequence.out;
	if (writer->is_measuring && out->length >= MEASURED_BYTES) {
		writer->dropped_bytes += out->length;
		out->length = 0;
	}
	writer->sink.is_stopped |= size_so_far(writer) > LIMIT_PART_BYTES;
}

static ALWAYS_INLINE bool is_picked(const struct writer *writer, uint32_t thread, size_t stream,
				    int64_t key)
{
	const struct row_scope *scope = &writer->timeline->scope;
	return (!scope->streams || scope->streams[stream]) && scope_has_thread(scope, thread, key);
}

/* Scheduling is in Perfetto's own tracks, but for CPUs past the most that it takes. */
static ALWAYS_INLINE enum shown how_shown(const struct writer *writer, const struct span_row *row)
{
	const struct span *span = row->span;
	enum shown shown = writer->timeline->plan.tables[row->table]->tracker->shown;
	if (!is_picked(writer, span->thread, span->begin.stream, span->begin.key))
		return NOT_SHOWN;
	if (shown != SHOWN_AS_TURNS)
		return shown;
	return ftrace_shows_cpu(&writer->ftrace, span) ? NOT_SHOWN : SHOWN_ON_CPUS;
}

static ALWAYS_INLINE uint32_t intern_once(struct writer *writer, uint32_t *iid,
					  enum interned_field field, const char *name)
{
	if (unlikely(!*iid))
		*iid = sequence_intern(&writer->sequence, field, text_of(name));
	return *iid;
}

static ALWAYS_INLINE uint32_t name_of(struct writer *writer, const struct span_row *row)
{
	uint32_t class = row->span->begin.class;
	struct text name = span_row_name(row);
	if (name.length && name.bytes == writer->meanings->classes[class].bound->word.bytes)
		return intern_once(writer, &writer->class_words[class], INTERNED_EVENT_NAME,
				   name.bytes);
	return sequence_intern(&writer->sequence, INTERNED_EVENT_NAME, name);
}

static ALWAYS_INLINE uint32_t category_of(struct writer *writer, const struct span_row *row)
{
	return intern_once(writer, &writer->categories[row->table], INTERNED_CATEGORY,
			   writer->timeline->plan.tables[row->table]->path);
}

/* The first or the last event of @row; NULL after an error. */
static ALWAYS_INLINE struct event *event_of(struct writer *writer, const struct span_row *row,
					    const struct event_place *place)
{
	return row->run ? event_finder_take(&writer->finder, row->run->event, FOUND_FIRST)
			: event_finder_find(&writer->finder, place, FOUND_FIRST);
}

/* Its table comes first, so the slice that it is for begins next. */
static void keep_file(struct writer *writer, const struct span_row *row)
{
	struct text name = span_row_name(row);
	writer->file.length = 0;
	writer->file_span = *row->span;
	if (!(row->span->flags & SPAN_IS_DOUBTFUL))
		buffer_append(&writer->file, name.bytes, name.length);
}

static ALWAYS_INLINE void give_file(struct writer *writer, const struct span *span,
				    struct track_event *begin)
{
	if (!writer->file.length || span_compare(span, &writer->file_span))
		return;
	begin->text_name =
		intern_once(writer, &writer->file_argument, INTERNED_ANNOTATION_NAME, "file");
	begin->text = text_in(&writer->file);
	writer->file.length = 0;
}

/* Returns whether it is shown. */
static ALWAYS_INLINE bool put_beginning(struct writer *writer, const struct span_row *row)
{
	enum shown shown = how_shown(writer, row);
	if (shown == SHOWN_AS_WAKES)
		return ftrace_put_wake(&writer->ftrace, row->span);
	if (shown == SHOWN_AS_COUNTERS)
		counters_put(&writer->counters, row);
	if (shown == SHOWN_AS_FILES)
		keep_file(writer, row);
	if (shown >= SHOWN_AS_ARROWS)
		return false;
	struct track_event begin = { SLICE_BEGIN, timestamp_of(writer, row->span->begin.key) };
	give_file(writer, row->span, &begin);
	begin.name = name_of(writer, row);
	begin.category = category_of(writer, row);
	begin.track = tracks_of_span(&writer->tracks, row);
	struct event *event = event_of(writer, row, &row->span->begin);
	if (event)
		fields_put(&writer->fields, &begin, event);
	return true;
}

static uint32_t intern_flag(struct writer *writer, const char *flag)
{
	return sequence_intern(&writer->sequence, INTERNED_ANNOTATION_NAME, text_of(flag));
}

/* Its slice stops where that turns out, and says so. */
static NOINLINE void put_abandoned(struct writer *writer, struct track_event end)
{
	end.flag = intern_flag(writer, "unfinished");
	struct track_event mark = { INSTANT, end.timestamp, end.track };
	mark.name = sequence_intern(&writer->sequence, INTERNED_EVENT_NAME, text_of("(no end)"));
	mark.category = sequence_intern(&writer->sequence, INTERNED_CATEGORY, text_of("note"));
	sequence_put(&writer->sequence, &mark);
	sequence_put(&writer->sequence, &end);
}

static NOINLINE void put_arrow(struct writer *writer, const struct span_row *row)
{
	const struct span *span = row->span;
	if (!is_picked(writer, span->waker, span_row_stream(row), span->begin.key))
		return;
	struct track_event mark = { .name = name_of(writer, row) };
	mark.category = category_of(writer, row);
	mark.flag = row->is_doubtful ? intern_flag(writer, "doubtful") : 0;
	arrow_put(&writer->sequence, &writer->tracks, row, mark);
}

/* Returns whether its last event is shown. */
static ALWAYS_INLINE bool put_end(struct writer *writer, const struct span_row *row)
{
	enum shown shown = row->outcome > SPAN_ABANDONED ? NOT_SHOWN : how_shown(writer, row);
	if (unlikely(shown == SHOWN_AS_ARROWS))
		put_arrow(writer, row);
	if (shown > SHOWN_ON_CPUS)
		return false;
	struct track_event end = { SLICE_END, timestamp_of(writer, row->end_key),
				   tracks_of_span(&writer->tracks, row) };
	if (row->outcome == SPAN_ABANDONED) {
		put_abandoned(writer, end);
		return false;
	}
	if (row->is_doubtful)
		end.flag = intern_flag(writer, "doubtful");
	struct event *event = event_of(writer, row, &row->stored_end);
	if (event)
		fields_put(&writer->fields, &end, event);
	return true;
}

static ALWAYS_INLINE bool is_in_window(const struct writer *writer, int64_t key)
{
	return key >= writer->sink.scope->from && key <= writer->sink.scope->until;
}

static void begin_span(struct span_sink *sink, const struct span_row *row)
{
	struct writer *writer = writer_of(sink);
	if (is_in_window(writer, row->end_key))
		writer->is_written |= put_beginning(writer, row);
}

static void end_span(struct span_sink *sink, const struct span_row *row)
{
	writer_of(sink)->is_written |= put_end(writer_of(sink), row);
}

static void put_instant(struct writer *writer, const struct chapter_event *event)
{
	int64_t key = event->key;
	if (unlikely(key == TIME_NONE)) {
		key = writer->clockless_key;
		writer->clockless_key = saturating_add(key, CLOCKLESS_STEP_NS);
	}
	struct track_event instant = { INSTANT, timestamp_of(writer, key) };
	instant.track = tracks_of_instant(&writer->tracks, event, key);
	instant.name = intern_once(writer, &writer->class_names[event->class], INTERNED_EVENT_NAME,
				   writer->meanings->catalog->classes[event->class].table->name);
	fields_put(&writer->fields, &instant,
		   event_finder_take(&writer->finder, event, FOUND_FIRST));
}

static void take_event(struct span_sink *sink, const struct attribution *chapter, size_t position)
{
	struct writer *writer = writer_of(sink);
	const struct chapter_event *event =
		&chapter->events.list.items[chapter->order.items[position]];
	bool is_written =
		ftrace_put_turns(&writer->ftrace, chapter, position) || writer->is_written;
	writer->is_written = false;
	if (!(event->flags & EVENT_IS_DEATH) && is_in_window(writer, event->key) &&
	    is_picked(writer, event->thread, event->packet->stream, event->key)) {
		if (event->action == EVENT_FORK && event->key != TIME_NONE &&
		    !(event->flags & EVENT_IS_VOID))
			ftrace_put_fork(&writer->ftrace, event);
		if (!is_written)
			put_instant(writer, event);
	}
	check_size(writer);
}

static void end_chapter(struct span_sink *sink, const struct attribution *chapter)
{
	ftrace_put_turns(&writer_of(sink)->ftrace, chapter, SIZE_MAX);
}

static void put_crossing(struct writer *writer, const struct crossing *crossing, bool are_ends)
{
	for (size_t i = 0; i < crossing->rows.count && !writer->sink.is_stopped; i++) {
		/* Of the ends at one time, the innermost must come first. */
		struct span_row row = crossing_row(
			&crossing->rows.items[are_ends ? crossing->rows.count - 1 - i : i]);
		if (are_ends)
			put_end(writer, &row);
		else
			put_beginning(writer, &row);
		check_size(writer);
	}
}

/* Events without a clock come first, a stream at a time, so chapters count them exactly. */
static int64_t first_clockless_key(const struct timeline *timeline, size_t chapter)
{
	const struct chapter *chapters = timeline->numbering.schedule->chapters->list.items;
	uint64_t before = 0;
	for (size_t i = 0; i < chapter && chapters[chapter].range.begin.key == TIME_NONE; i++)
		before += chapters[i].event_count;
	return saturating_add(timeline->numbering.first_key, (int64_t)before * CLOCKLESS_STEP_NS);
}

static void writer_init(struct writer *writer, const struct timeline *timeline, size_t part,
			struct buffer *out)
{
	const struct plan *plan = &timeline->plan;
	size_t class_count = plan->engine->meanings->class_count;
	*writer = (struct writer){
		.sink = { &timeline->window, .takes_halves = true, .take = end_span, begin_span,
			  take_event, end_chapter },
		.timeline = timeline,
		.meanings = plan->engine->meanings,
		.clockless_key = first_clockless_key(timeline, timeline->first_chapter + part),
		.categories = xcalloc(plan->table_count, sizeof(uint32_t)),
		.class_names = xcalloc(class_count, sizeof(uint32_t)),
		.class_words = xcalloc(class_count, sizeof(uint32_t)),
		.finder.selection = plan->engine->schedule->selection,
	};
	sequence_init(&writer->sequence, out);
	fields_init(&writer->fields, plan->engine, &writer->sequence);
	tracks_init(&writer->tracks, &timeline->numbering, plan, out);
	ftrace_init(&writer->ftrace, &writer->tracks.threads, &timeline->scope);
	writer->counters =
		(struct counters){ &timeline->numbering, &writer->sequence, timeline->scope.from };
}

static void writer_deinit(struct writer *writer)
{
	counters_deinit(&writer->counters);
	ftrace_deinit(&writer->ftrace);
	tracks_deinit(&writer->tracks);
	fields_deinit(&writer->fields);
	sequence_deinit(&writer->sequence);
	event_finder_deinit(&writer->finder);
	free(writer->categories);
	free(writer->class_names);
	free(writer->class_words);
	buffer_deinit(&writer->file);
}

/* With @size it only measures, and @out is scratch. */
static struct error *write_part(const struct parts *parts, size_t part, struct buffer *out,
				uint64_t *size)
{
	const struct timeline *timeline = CONTAINER_OF(parts, const struct timeline, parts);
	AUTO(writer) writer;
	writer_init(&writer, timeline, part, out);
	writer.is_measuring = size;
	if (!part)
		put_crossing(&writer, &timeline->entering, false);
	TRY(plan_run(&timeline->plan, timeline->first_chapter + part, &writer.sink));
	TRY(path_track_put(&timeline->path, timeline->first_chapter + part, &timeline->numbering,
			   &writer.sequence));
	if (part + 1 == parts->count) {
		put_crossing(&writer, &timeline->leaving, true);
		histories_trim(timeline->plan.engine->options.histories);
	}
	if (writer.sink.is_stopped)
		return error_create(EFBIG,
				    "a few MiB of the trace give more than %u MiB of timeline; "
				    "take a shorter window",
				    LIMIT_PART_BYTES >> 20);
	ftrace_flush(&writer.ftrace);
	if (size)
		*size = size_so_far(&writer);
	return writer.finder.error ? error_copy(writer.finder.error) : NULL;
}

static struct error *render(const struct parts *parts, size_t part, struct buffer *out)
{
	return write_part(parts, part, out, NULL);
}

static struct error *measure(const struct parts *parts, size_t part, uint64_t *ret)
{
	AUTO_BUFFER scratch = { 0 };
	return write_part(parts, part, &scratch, ret);
}

/* Windows share the sizes of the parts between their first and their last. */
static uint64_t part_hash(const struct parts *parts, size_t part)
{
	const struct timeline *timeline = CONTAINER_OF(parts, const struct timeline, parts);
	const struct schedule *schedule = timeline->numbering.schedule;
	size_t chapter = timeline->first_chapter + part;
	/* A later part too may begin at the window's first key, where switches are made up. */
	bool is_at_start = !part || schedule->chapters->list.items[chapter].range.begin.key ==
					    timeline->scope.from;
	const uint64_t values[] = { TIMELINE_VERSION,
				    FORMAT_VERSION,
				    timeline->plan.hash,
				    timeline->path.hash,
				    scope_hash(&timeline->scope, schedule, chapter),
				    chapter,
				    (uint64_t)(is_at_start ? timeline->scope.from : INT64_MIN),
				    (uint64_t)(part + 1 < parts->count ? INT64_MAX
								       : timeline->scope.until) };
	return hash_bytes(hash_string(schedule->hash, "timeline"), values, sizeof(values));
}

/* A later event can change any part: it may name a thread, or show that a table has events. */
static uint64_t version(const struct parts *parts)
{
	return parts->count ? hash_u64(part_hash(parts, 0), part_hash(parts, parts->count - 1)) : 0;
}

static void destroy(struct parts *parts)
{
	struct timeline *timeline = CONTAINER_OF(parts, struct timeline, parts);
	crossing_deinit(&timeline->entering);
	crossing_deinit(&timeline->leaving);
	critical_path_deinit(&timeline->path);
	numbering_deinit(&timeline->numbering);
	row_scope_deinit(&timeline->scope);
	plan_deinit(&timeline->plan);
	free(timeline);
}

/* See keep_file(). */
static void put_files_first(struct span_tables *tables)
{
	struct span_table **list = tables->list.items;
	for (size_t i = 1; i < tables->list.count; i++) {
		struct span_table *table = list[i];
		if (table->tracker->shown != SHOWN_AS_FILES)
			continue;
		memmove(list + 1, list, i * sizeof(struct span_table *));
		list[0] = table;
	}
}

static struct error *prepare(struct timeline *timeline, struct engine *engine)
{
	const struct selection *selection = engine->schedule->selection;
	int64_t from = timeline->scope.from, until = timeline->scope.until;
	AUTO(span_tables) tables = { 0 };
	AUTO(span_tables) left_out = { 0 };
	span_tables_find_shown(&tables, engine);
	put_files_first(&tables);
	counter_tables_find(&tables, engine);
	TRY(span_tables_keep_usable(&tables, engine, &left_out));
	TRY(plan_init(&timeline->plan, engine, tables.list.items, tables.list.count));
	plan_want(&timeline->plan, NULL);
	size_t end;
	chapters_find(engine->schedule->chapters, from, until, &timeline->first_chapter, &end);
	if (from <= selection->last_key)
		timeline->parts.count = end - timeline->first_chapter;
	if (timeline->parts.count && tables.list.count && from > timeline->numbering.first_key)
		TRY(crossing_find(&timeline->plan, &SCOPE_ALL, from - 1, &timeline->entering));
	if (timeline->parts.count && tables.list.count && until < selection->last_key)
		TRY(crossing_find(&timeline->plan, &SCOPE_ALL, until, &timeline->leaving));
	TRY(path_track_find(&timeline->path, engine, &timeline->scope));
	return preamble_write(&timeline->numbering, &timeline->scope, &left_out,
			      &timeline->parts.header);
}

struct error *timeline_parts(struct engine *engine, struct row_scope *scope, struct parts **ret)
{
	static const struct parts_ops ops = { render, measure, part_hash, destroy, version };
	struct timeline *timeline = xmalloc(sizeof(*timeline));
	*timeline = (struct timeline){ { &ops, schedule_index(engine->schedule) },
				       .scope = *scope,
				       { scope->from, scope->until } };
	*scope = SCOPE_ALL;
	timeline->parts.measures_by_rendering = true;
	numbering_init(&timeline->numbering, engine->schedule);
	struct error *err = prepare(timeline, engine);
	if (err)
		parts_destroy(&timeline->parts);
	else
		*ret = &timeline->parts;
	return err;
}
