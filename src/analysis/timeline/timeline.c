/*
 * A part is a chapter. Pairing runs over it, and each beginning and end is written as it comes.
 * Perfetto keeps the file's order among events of one time, so slices nest as their spans do.
 *
 * The first part also begins the spans that are open as the window starts, at their own times. The
 * last pairs on past the window for the ends of those that it shows, but only so far.
 *
 * Timestamps are keys, which are the times except where those run backwards.
 */
#include "timeline/timeline.h"

#include <errno.h>

#include "base/limits.h"
#include "event/time.h"
#include "format/layout.h"
#include "spans/details.h"
#include "timeline/fields.h"
#include "timeline/ftrace.h"
#include "timeline/preamble.h"
#include "timeline/tracks.h"

/* Raise this when the same spans would give other bytes. */
#define TIMELINE_VERSION 2

/* After the window's last, for the ends of spans. Each costs a few milliseconds. */
#define CHAPTERS_AHEAD 1

/* Between events that have no clock. */
#define CLOCKLESS_STEP_NS 1000

/* What is only being measured is dropped at this size, while it is still in the CPU's cache. */
#define MEASURED_BYTES (64 * KIB)

struct timeline {
	struct parts parts;
	struct span_history *history;
	struct numbering numbering;
	int64_t from, until;
	size_t first_chapter;
};

/* One part's pass. */
struct writer {
	struct pairing pairing;
	const struct timeline *timeline;
	const struct catalog *catalog;
	int64_t from, until;
	bool has_entered; /* the window */
	bool is_written; /* the event at hand, as a beginning or an end */
	int64_t clockless_key; /* where the next event without a clock is shown */
	bool is_measuring;
	uint64_t dropped_bytes;
	/* Each is an iid, or 0 until it is needed. */
	uint32_t *categories; /* by table */
	uint32_t *class_names, *syscall_names; /* by catalog class */

	struct span_details details;
	struct sequence sequence;
	struct fields fields;
	struct tracks tracks;
	struct ftrace ftrace;
};

static struct writer *writer_of(struct pairing *pairing)
{
	return CONTAINER_OF(pairing, struct writer, pairing);
}

static uint64_t timestamp_of(const struct writer *writer, int64_t key)
{
	return numbering_time(&writer->timeline->numbering, key);
}

static uint64_t size_so_far(const struct writer *writer)
{
	return writer->dropped_bytes + writer->sequence.out->length;
}

/* Between two events. False once the part is too large. */
static ALWAYS_INLINE bool may_go_on(struct writer *writer)
{
	struct buffer *out = writer->sequence.out;
	if (writer->is_measuring && out->length >= MEASURED_BYTES) {
		writer->dropped_bytes += out->length;
		out->length = 0;
	}
	return size_so_far(writer) <= LIMIT_PART_BYTES;
}

static enum span_kind kind_of(const struct writer *writer, const struct open_span *span)
{
	return writer->pairing.plan->tables[span->table].table.kind;
}

/* Scheduling is in Perfetto's own tracks, but for CPUs past the most that it takes. */
static ALWAYS_INLINE bool has_slice(const struct writer *writer, const struct open_span *span,
				    int64_t cpu)
{
	enum span_kind kind = kind_of(writer, span);
	return kind != SPAN_WAKEUPS && span->begin.key <= writer->until &&
	       (kind != SPAN_RUNNING ||
		!ftrace_shows_cpu(&writer->ftrace, span->thread.trace, cpu));
}

static ALWAYS_INLINE uint32_t intern_once(struct writer *writer, uint32_t *iid,
					  enum interned_field field, const char *name)
{
	if (unlikely(!*iid))
		*iid = sequence_intern(&writer->sequence, field, text_of(name));
	return *iid;
}

static ALWAYS_INLINE uint32_t name_of(struct writer *writer, const struct open_span *span)
{
	const struct class_meaning *meanings = writer->pairing.plan->schedule->meanings->classes;
	struct text name = meanings[span->class].syscall;
	if (name.length && kind_of(writer, span) == SPAN_SYSCALLS)
		return intern_once(writer, &writer->syscall_names[span->class], INTERNED_EVENT_NAME,
				   name.bytes);
	name = span_details_name(&writer->details, span->table, span, span->begin.key);
	return sequence_intern(&writer->sequence, INTERNED_EVENT_NAME, name);
}

/* @event is the first of @span. Returns whether it is shown. */
static ALWAYS_INLINE bool put_beginning(struct writer *writer, const struct open_span *span,
					struct event *event, int64_t cpu)
{
	if (kind_of(writer, span) == SPAN_WAKEUPS)
		return ftrace_put_wake(&writer->ftrace, span, cpu);
	if (!has_slice(writer, span, cpu))
		return false;
	struct track_event begin = { SLICE_BEGIN, timestamp_of(writer, span->begin.key) };
	begin.name = name_of(writer, span);
	begin.category = intern_once(writer, &writer->categories[span->table], INTERNED_CATEGORY,
				     writer->pairing.plan->tables[span->table].table.path);
	begin.track = tracks_of_span(&writer->tracks, span, cpu);
	fields_put(&writer->fields, &begin, event);
	return true;
}

static NOINLINE void enter_window(struct writer *writer)
{
	const struct class_meaning *meanings = writer->pairing.plan->schedule->meanings->classes;
	AUTO(open_span_list) open = open_spans_list(&writer->pairing.open);
	writer->has_entered = true;
	vector_for_each(item, &open.list) {
		const struct open_span *span = *item;
		if (span->begin.key >= writer->from || !may_go_on(writer))
			break;
		/* Its name may take decoding too, which must not replace the event below. */
		span_details_name(&writer->details, span->table, span, span->begin.key);
		struct event *event = span_details_first_event(&writer->details, span);
		if (event)
			put_beginning(writer, span, event,
				      event_cpu(event, &meanings[span->class]));
	}
}

/* Whether the event at hand is in the window or after it. */
static ALWAYS_INLINE bool has_reached_window(struct writer *writer)
{
	if (unlikely(!writer->has_entered) && writer->pairing.cursor.key >= writer->from)
		enter_window(writer);
	return writer->has_entered;
}

static void begin_span(struct pairing *pairing, const struct open_span *span)
{
	struct writer *writer = writer_of(pairing);
	const struct thread_cursor *cursor = &pairing->cursor;
	span_details_keep(&writer->details, span);
	if (!has_reached_window(writer) || cursor->key > writer->until)
		return;
	writer->is_written |= put_beginning(writer, span, cursor->event, cursor->cpu);
}

/* Fills in all but its arguments. False if @span has no slice. */
static ALWAYS_INLINE bool prepare_end(struct writer *writer, const struct open_span *span,
				      const char *flag, struct track_event *ret)
{
	const struct thread_cursor *cursor = &writer->pairing.cursor;
	if (!has_reached_window(writer) || !has_slice(writer, span, cursor->cpu))
		return false;
	*ret = (struct track_event){ SLICE_END, timestamp_of(writer, cursor->key),
				     tracks_of_span(&writer->tracks, span, cursor->cpu) };
	if (flag)
		ret->flag =
			sequence_intern(&writer->sequence, INTERNED_ANNOTATION_NAME, text_of(flag));
	return true;
}

static bool end_span(struct pairing *pairing, const struct open_span *span, bool is_doubtful)
{
	struct writer *writer = writer_of(pairing);
	struct track_event end;
	if (prepare_end(writer, span, is_doubtful ? "doubtful" : NULL, &end)) {
		fields_put(&writer->fields, &end, pairing->cursor.event);
		writer->is_written = true;
	}
	return true;
}

/* Its slice stops where that turns out, and says so. */
static void give_up_span(struct pairing *pairing, size_t table, const struct open_span *span)
{
	(void)table;
	struct writer *writer = writer_of(pairing);
	struct track_event end;
	if (!span || !prepare_end(writer, span, "unfinished", &end))
		return;
	struct track_event mark = { INSTANT, end.timestamp, end.track };
	mark.name = sequence_intern(&writer->sequence, INTERNED_EVENT_NAME, text_of("(no end)"));
	mark.category = sequence_intern(&writer->sequence, INTERNED_CATEGORY, text_of("note"));
	sequence_put(&writer->sequence, &mark);
	sequence_put(&writer->sequence, &end);
}

static void put_instant(struct writer *writer)
{
	const struct thread_cursor *cursor = &writer->pairing.cursor;
	int64_t key = cursor->key;
	if (unlikely(key == TIME_NONE)) {
		key = writer->clockless_key;
		writer->clockless_key = saturating_add(key, CLOCKLESS_STEP_NS);
	}
	struct track_event instant = { INSTANT, timestamp_of(writer, key) };
	instant.track = tracks_of_instant(&writer->tracks, cursor, key);
	uint32_t class = cursor->event->class;
	instant.name = intern_once(writer, &writer->class_names[class], INTERNED_EVENT_NAME,
				   writer->catalog->classes[class].table->name);
	fields_put(&writer->fields, &instant, cursor->event);
}

static void take_event(struct pairing *pairing)
{
	static const struct span_visitor after_window = { .end = end_span,
							  .unfinished = give_up_span };
	struct writer *writer = writer_of(pairing);
	const struct thread_cursor *cursor = &pairing->cursor;
	event_cursor_prefetch(&cursor->events);
	bool is_written = writer->is_written;
	writer->is_written = false;
	if (!has_reached_window(writer))
		return;
	if (unlikely(cursor->key > writer->until)) {
		pairing->visitor = &after_window;
		return;
	}
	if (action_is_switch(cursor->meaning->action))
		is_written |= ftrace_put_switch(&writer->ftrace);
	else if (cursor->meaning->action == EVENT_FORK && cursor->key != TIME_NONE)
		ftrace_put_fork(&writer->ftrace);
	if (!is_written)
		put_instant(writer);
	pairing->is_stopped |= !may_go_on(writer);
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
	static const struct span_visitor visitor = { begin_span, end_span, give_up_span,
						     take_event };
	const struct span_plan *plan = span_history_plan(timeline->history);
	size_t class_count = plan->schedule->meanings->class_count;
	*writer = (struct writer){
		.timeline = timeline,
		.catalog = span_plan_trace_set(plan)->catalog,
		.from = timeline->from,
		.until = timeline->until,
		.has_entered = part,
		.clockless_key = first_clockless_key(timeline, timeline->first_chapter + part),
		.categories = xcalloc(plan->table_count, sizeof(uint32_t)),
		.class_names = xcalloc(class_count, sizeof(uint32_t)),
		.syscall_names = xcalloc(class_count, sizeof(uint32_t)),
	};
	pairing_init(&writer->pairing, plan, &visitor);
	span_details_init(&writer->details, &writer->pairing, false);
	sequence_init(&writer->sequence, out);
	fields_init(&writer->fields, plan, &writer->sequence);
	tracks_init(&writer->tracks, &timeline->numbering, plan, out);
	ftrace_init(&writer->ftrace, &writer->tracks.threads, &writer->pairing.cursor,
		    timeline->from, timeline->until);
}

static void writer_deinit(struct writer *writer)
{
	ftrace_deinit(&writer->ftrace);
	tracks_deinit(&writer->tracks);
	fields_deinit(&writer->fields);
	sequence_deinit(&writer->sequence);
	span_details_deinit(&writer->details);
	pairing_deinit(&writer->pairing);
	free(writer->categories);
	free(writer->class_names);
	free(writer->syscall_names);
}

/* With @size it only measures, and @out is scratch. */
static struct error *write_part(const struct parts *parts, size_t part, struct buffer *out,
				uint64_t *size)
{
	const struct timeline *timeline = CONTAINER_OF(parts, const struct timeline, parts);
	size_t chapter = timeline->first_chapter + part, end = chapter + 1;
	AUTO(writer) writer;
	writer_init(&writer, timeline, part, out);
	writer.is_measuring = size;
	TRY(span_history_restore(timeline->history, chapter, &writer.pairing.open));
	if (part + 1 == parts->count)
		end = MIN(end + CHAPTERS_AHEAD, timeline->numbering.schedule->chapters->list.count);
	for (; chapter < end; chapter++) {
		TRY(pairing_run(&writer.pairing, chapter));
		if (!writer.has_entered)
			enter_window(&writer);
		if (!may_go_on(&writer))
			return error_create(
				EFBIG,
				"a few MiB of the trace give more than %u MiB of timeline; "
				"take a shorter window",
				LIMIT_PART_BYTES >> 20);
	}
	ftrace_flush(&writer.ftrace);
	if (size)
		*size = size_so_far(&writer);
	return writer.details.error ? error_copy(writer.details.error) : NULL;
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
static uint64_t part_key(const struct parts *parts, size_t part)
{
	const struct timeline *timeline = CONTAINER_OF(parts, const struct timeline, parts);
	const uint64_t values[] = {
		TIMELINE_VERSION, FORMAT_VERSION, timeline->first_chapter + part,
		(uint64_t)(part ? INT64_MIN : timeline->from),
		(uint64_t)(part + 1 < parts->count ? INT64_MAX : timeline->until)
	};
	const struct span_plan *plan = span_history_plan(timeline->history);
	uint64_t key = hash_string(hash_u64(plan->own_key, plan->schedule->key), "timeline");
	return hash_bytes(key, values, sizeof(values));
}

/* A later event can change any part: it may name a thread, or show that a table has events. */
static uint64_t version(const struct parts *parts)
{
	return parts->count ? hash_u64(part_key(parts, 0), part_key(parts, parts->count - 1)) : 0;
}

static void destroy(struct parts *parts)
{
	struct timeline *timeline = CONTAINER_OF(parts, struct timeline, parts);
	numbering_deinit(&timeline->numbering);
	span_history_put(timeline->history);
	free(timeline);
}

struct error *timeline_parts(struct span_history *history, int64_t from, int64_t until,
			     struct parts **ret)
{
	static const struct parts_ops ops = { render, measure, part_key, destroy, version };
	const struct schedule *schedule = span_history_plan(history)->schedule;
	struct timeline *timeline = xmalloc(sizeof(*timeline));
	*timeline = (struct timeline){ { &ops, schedule->selection->trace_index },
				       span_history_get(history),
				       .from = from,
				       .until = until };
	timeline->parts.measures_by_rendering = true;
	numbering_init(&timeline->numbering, schedule);
	size_t end;
	chapters_find(schedule->chapters, from, until, &timeline->first_chapter, &end);
	if (from <= schedule->selection->last_key)
		timeline->parts.count = end - timeline->first_chapter;
	struct error *err =
		preamble_write(&timeline->numbering, from, until, &timeline->parts.header);
	if (err)
		parts_destroy(&timeline->parts);
	else
		*ret = &timeline->parts;
	return err;
}
