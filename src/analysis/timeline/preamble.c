#include "timeline/preamble.h"

#include <inttypes.h>

#include "select/losses.h"
#include "timeline/sequence.h"
#include "timeline/tracks.h"

/* Overlapping marks of one stream or CPU take a lane each. Any more add nothing to see. */
#define MOST_LANES 16

struct preamble {
	const struct numbering *numbering;
	const struct row_scope *scope;
	int64_t from, until; /* of the window, as far as the trace reaches; both included */
	struct sequence sequence;
	VECTOR(struct mark) marks;
	uint64_t group; /* of their tracks */
};

/* A gap, and what the tracer says of it. */
struct mark {
	struct gap gap;
	const struct loss *loss; /* or NULL */
};

static void preamble_deinit(struct preamble *preamble)
{
	sequence_deinit(&preamble->sequence);
	free(preamble->marks.items);
}

/* The meaning of a thread's state depends on it. */
static void put_release(const char *release, struct buffer *out)
{
	struct packet_frame frame;
	char *at = packet_open(&frame, out, 0, PACKET_SYSTEM_INFO, 2 * PROTO_TEXT_ROOM);
	char *fields = proto_open(at, SYSTEM_INFO_UTSNAME);
	at = proto_text(fields, UTSNAME_SYSNAME, text_of("Linux"));
	at = proto_text(at, UTSNAME_RELEASE, text_of(release));
	packet_close(&frame, out, proto_close(fields, at));
}

static void put_service_event(struct preamble *preamble, unsigned int field, int64_t key)
{
	struct buffer *out = preamble->sequence.out;
	struct packet_frame frame;
	char *at = packet_open(&frame, out, numbering_time(preamble->numbering, key),
			       PACKET_SERVICE_EVENT, 0);
	packet_close(&frame, out, proto_number(at, field, true));
}

static void put_slice(struct preamble *preamble, uint64_t track, const char *category,
		      const char *name, struct gap time)
{
	struct sequence *sequence = &preamble->sequence;
	struct track_event begin = { SLICE_BEGIN, numbering_time(preamble->numbering, time.from),
				     track };
	begin.name = sequence_intern(sequence, INTERNED_EVENT_NAME, text_of(name));
	begin.category = sequence_intern(sequence, INTERNED_CATEGORY, text_of(category));
	sequence_put(sequence, &begin);
	sequence_put(sequence,
		     &(struct track_event){
			     SLICE_END, numbering_time(preamble->numbering, time.until), track });
}

static void put_note(struct preamble *preamble, const char *track, const char *text)
{
	put_slice(preamble, track_put_named(preamble->sequence.out, 0, track, 0), "note", text,
		  (struct gap){ preamble->from, preamble->until });
}

/* The viewer opens on the time between the two events, however far spans reach beyond it. */
static void put_window(struct preamble *preamble)
{
	put_service_event(preamble, SERVICE_TRACING_STARTED, preamble->from);
	put_service_event(preamble, SERVICE_TRACING_DISABLED, preamble->until + 1);
	put_note(preamble, "Window", "outside this window are only the spans that cross its edges");
}

static int compare_places(const struct gap *a, const struct gap *b)
{
	if (a->stream != b->stream || a->stream != STREAM_NONE)
		return COMPARE(a->stream, b->stream);
	return a->trace != b->trace ? COMPARE(a->trace, b->trace) : COMPARE(a->cpu, b->cpu);
}

/* Those of one place and time are in the order of their losses, and then the rest. */
static int compare_marks(const void *left, const void *right)
{
	const struct mark *a = left, *b = right;
	int order = compare_places(&a->gap, &b->gap);
	if (order || a->gap.from != b->gap.from)
		return order ? order : COMPARE(a->gap.from, b->gap.from);
	if (a->gap.until != b->gap.until)
		return COMPARE(b->gap.until, a->gap.until);
	if (a->loss && b->loss)
		return COMPARE(a->loss, b->loss);
	return a->loss || b->loss ? COMPARE(!a->loss, !b->loss)
				  : COMPARE(b->gap.is_total, a->gap.is_total);
}

static void add_mark(struct preamble *preamble, struct gap gap, const struct loss *loss)
{
	gap.from = MAX(gap.from, preamble->from);
	gap.until = MIN(gap.until, preamble->until);
	if (gap.from <= gap.until && scope_has_trace(preamble->scope, gap.trace))
		vector_push(&preamble->marks, (struct mark){ gap, loss });
}

static uint64_t add_track(struct preamble *preamble, const struct gap *gap, size_t lane)
{
	AUTO_BUFFER name = { 0 };
	if (gap->stream != STREAM_NONE)
		buffer_puts(&name, preamble->numbering->schedule->selection->streams[gap->stream]
					   .stream->name);
	else if (gap->is_total)
		buffer_puts(&name, "a stream");
	else if (gap->cpu == ID_NONE)
		buffer_puts(&name, "switches");
	else
		buffer_printf(&name, "switches of CPU %" PRId64, gap->cpu);
	/* A stream's name has its trace's already. */
	const struct trace *trace =
		preamble->numbering->schedule->meanings->traces[gap->trace].trace;
	if (gap->stream == STREAM_NONE && *trace->name)
		buffer_printf(&name, " of %s", trace->name);
	return track_put_named(preamble->sequence.out, preamble->group, buffer_string(&name), lane);
}

static void put_mark(struct preamble *preamble, const struct mark *mark, uint64_t track)
{
	AUTO_BUFFER name = { 0 };
	if (mark->loss && mark->loss->count)
		buffer_printf(&name, "lost %" PRIu64 " %s%s", mark->loss->count,
			      mark->loss->kind == LOSS_EVENTS ? "event" : "packet",
			      mark->loss->count == 1 ? "" : "s");
	else
		buffer_puts(&name,
			    mark->gap.is_total ? "not in the trace" : "events may be missing");
	put_slice(preamble, track, "missing", buffer_string(&name), mark->gap);
}

static void put_marks(struct preamble *preamble)
{
	struct {
		uint64_t track;
		int64_t until;
	} lanes[MOST_LANES];
	size_t lane_count = 0;
	/* The viewer would hide tracks without a group in a closed one of its own. */
	if (preamble->marks.count)
		preamble->group = track_put_named(preamble->sequence.out, 0, "Missing events", 0);
	vector_sort(&preamble->marks, compare_marks);
	vector_for_each(mark, &preamble->marks) {
		const struct gap *gap = &mark->gap;
		if (mark == preamble->marks.items || compare_places(&mark[-1].gap, gap))
			lane_count = 0;
		else if (!mark->loss && mark[-1].gap.from == gap->from &&
			 mark[-1].gap.until == gap->until)
			continue; /* each loss is a gap too */
		size_t lane = 0;
		while (lane < lane_count && lanes[lane].until > gap->from)
			lane++;
		if (lane == MOST_LANES)
			continue;
		if (lane == lane_count)
			lanes[lane_count++].track = add_track(preamble, gap, lane);
		lanes[lane].until = gap->until;
		put_mark(preamble, mark, lanes[lane].track);
	}
}

static struct error *put_missing(struct preamble *preamble)
{
	const struct schedule *schedule = preamble->numbering->schedule;
	AUTO(losses) losses;
	TRY(losses_find(schedule->selection, &losses));
	vector_for_each(loss, &losses.list) {
		const struct stream *stream = schedule->selection->streams[loss->stream].stream;
		add_mark(preamble,
			 (struct gap){ loss->from, loss->until,
				       .trace = meanings_trace(schedule->meanings, stream->trace),
				       (uint32_t)loss->stream },
			 loss);
	}
	vector_for_each(gap, &schedule->gaps.list)
		add_mark(preamble, *gap, NULL);
	put_marks(preamble);
	return NULL;
}

struct error *preamble_write(const struct numbering *numbering, const struct row_scope *scope,
			     const struct span_tables *left_out, struct buffer *out)
{
	const struct selection *selection = numbering->schedule->selection;
	int64_t first = numbering->first_key, last = MAX(first, selection->last_key);
	AUTO(preamble) preamble = { numbering, scope, MAX(scope->from, first),
				    MIN(scope->until, last) };
	sequence_init(&preamble.sequence, out);
	if (numbering->kernel_release)
		put_release(numbering->kernel_release, out);
	if (!selection->event_count || preamble.from > preamble.until)
		return NULL;
	if (scope->from > first || scope->until < last)
		put_window(&preamble);
	if (numbering->time_shift) {
		AUTO_FREE char *text = xasprintf("timestamps are time_ns plus %" PRId64 " s",
						 (int64_t)(numbering->time_shift / NS_PER_S));
		put_note(&preamble, "Clock", text);
	}
	vector_for_each(table, &left_out->list) {
		AUTO_FREE char *track = xasprintf("spans/%s", (*table)->path);
		put_note(&preamble, track, "left out: it passes a limit, which the log names");
	}
	return put_missing(&preamble);
}
