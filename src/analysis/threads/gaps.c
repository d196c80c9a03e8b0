#include "threads/gaps.h"

#include "select/damage.h"
#include "select/losses.h"
#include "select/stream_cursor.h"
#include "threads/chapter_events.h"

/* Enough for a packet's header and first event. */
#define FIRST_READ_SIZE (4 * KIB)

void gaps_deinit(struct gaps *gaps)
{
	free(gaps->list.items);
	*gaps = (struct gaps){ 0 };
}

static struct error *find_cpu(struct stream_cursor *cursor, const struct stream_index *index,
			      const struct meanings *meanings, int64_t *ret)
{
	*ret = ID_NONE;
	stream_cursor_start(cursor, index, &(struct resume_point){ 0 },
			    (struct stream_pos){ index->list.packet_count }, INT64_MIN, INT64_MAX);
	if (stream_cursor_next(cursor)) {
		struct event *event = stream_cursor_event(cursor);
		const struct field_class *cpu = meanings->classes[event->class].emitter.packet_cpu;
		if (cpu)
			*ret = cpu_number((uint32_t)event->packet_slots[cpu->slot].number);
	}
	return stream_cursor_finish(cursor);
}

static void find_packet_range(const struct packet_list *list, struct stream_extent *extent)
{
	extent->begin = INT64_MIN;
	extent->end = INT64_MAX;
	if (!list->packet_count)
		return;
	struct packet last = packet_list_get(list, list->packet_count - 1);
	extent->begin = packet_list_get(list, 0).begin;
	if (packet_has_sound_range(&last))
		extent->end = last.end;
}

struct error *stream_extents_find(const struct selection *selection,
				  const struct meanings *meanings, struct stream_extent *ret)
{
	AUTO(stream_cursor) cursor;
	stream_cursor_init(&cursor, selection, NULL);
	stream_cursor_limit_reads(&cursor, FIRST_READ_SIZE);
	AUTO_POINTER(struct stream_extent) traces = xcalloc(meanings->trace_count, sizeof(*traces));
	for (size_t i = 0; i < meanings->trace_count; i++)
		traces[i] = (struct stream_extent){ .first_key = INT64_MAX, .last_key = INT64_MIN };
	for (size_t i = 0; i < selection->stream_count; i++) {
		const struct selected_stream *stream = &selection->streams[i];
		ret[i].trace = meanings_trace(meanings, stream->stream->trace);
		find_packet_range(&stream->stream_index->list, &ret[i]);
		TRY(find_cpu(&cursor, stream->stream_index, meanings, &ret[i].cpu));
		if (!stream->runs.count)
			continue;
		int64_t first = stream->runs.items->outline.start.key;
		int64_t last = vector_last(&stream->runs)->outline.last_key;
		/* Some tracers put events outside the times of their packet. */
		ret[i].begin = MIN(ret[i].begin, first);
		ret[i].end = MAX(ret[i].end, last);
		struct stream_extent *trace = &traces[ret[i].trace];
		trace->first_key = MIN(trace->first_key, first);
		trace->last_key = MAX(trace->last_key, last);
	}
	for (size_t i = 0; i < selection->stream_count; i++) {
		ret[i].first_key = traces[ret[i].trace].first_key;
		ret[i].last_key = traces[ret[i].trace].last_key;
	}
	return NULL;
}

static void add_gap(struct gaps *gaps, const struct stream_extent *extents, size_t stream,
		    int64_t from, int64_t until, bool is_total)
{
	vector_push(&gaps->list, (struct gap){ from, until, extents[stream].cpu,
					       extents[stream].trace, (uint32_t)stream, is_total });
}

/* Counters show only what was lost between two packets. */
static void add_ends(struct gaps *gaps, const struct selection *selection,
		     const struct meanings *meanings, const struct stream_extent *extents,
		     size_t stream)
{
	const struct packet_list *list = &selection->streams[stream].stream_index->list;
	const struct stream_extent *extent = &extents[stream];
	if (!list->packet_count)
		return;
	struct packet first = packet_list_get(list, 0);
	bool is_lttng = meanings->traces[extent->trace].origin.is_lttng;
	/* Before 2.8 LTTng numbers no packets, but it opens all streams before the first event. */
	if (first.sequence_bits ? first.sequence != 0
				: is_lttng && extent->begin > extent->first_key)
		add_gap(gaps, extents, stream, INT64_MIN,
			first.begin == TIME_NONE ? first.min_key : first.begin, true);
	/* These tracers end all streams of a session together, once it has stopped. */
	bool ends_with_trace = is_lttng || (first.sequence_bits && extent->cpu != ID_NONE);
	if (ends_with_trace && extent->end < extent->last_key &&
	    !selection->trace_index->trace_set->growing)
		add_gap(gaps, extents, stream, extent->end, INT64_MAX, true);
}

void gaps_add_missing_stream(struct gaps *gaps, const struct trace_set *trace_set,
			     const struct meanings *meanings, uint32_t trace)
{
	/* With several channels, it may be that of a CPU which has another stream. */
	const struct stream_class *class = NULL;
	int64_t cpu = CPU_WITHOUT_STREAM;
	vector_for_each(stream, &trace_set->streams) {
		if ((*stream)->trace != meanings->traces[trace].trace)
			continue;
		if (class && class != (*stream)->class)
			cpu = ID_NONE;
		class = (*stream)->class;
	}
	vector_push(&gaps->list,
		    (struct gap){ INT64_MIN, INT64_MAX, cpu, trace, STREAM_NONE, true });
}

struct error *gaps_find(struct gaps *gaps, struct selection *selection,
			const struct meanings *meanings, const struct stream_extent *extents)
{
	AUTO(losses) losses;
	TRY(losses_find(selection, &losses));
	vector_for_each(loss, &losses.list)
		add_gap(gaps, extents, loss->stream, loss->from, loss->until,
			loss->kind == LOSS_PACKETS);
	for (size_t i = 0; i < selection->stream_count; i++) {
		add_ends(gaps, selection, meanings, extents, i);
		if (selection->streams[i].stream->is_incomplete)
			add_gap(gaps, extents, i, INT64_MIN, INT64_MAX, false);
		AUTO(key_ranges) damage = { 0 };
		TRY(selection_find_damage(selection, i, &damage));
		vector_for_each(range, &damage.list)
			add_gap(gaps, extents, i, range->from, range->until, true);
	}
	for (uint32_t i = 0; i < meanings->trace_count; i++) {
		if (meanings->traces[i].trace->lacks_streams)
			gaps_add_missing_stream(gaps, selection->trace_index->trace_set, meanings,
						i);
	}
	return NULL;
}
