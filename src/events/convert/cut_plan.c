/*
 * The hard part is time. Most events have only the low bits of theirs, and a reader takes the rest
 * from the event before, which the cut may lack. In order of preference:
 *
 * 1. The packet's beginning timestamp is moved up to the window's start.
 * 2. If that is narrow too, empty packets before it wind the reader's clock on.
 * 3. Failing both, the cut keeps about one earlier event for each wrap: the pacers.
 *
 * Each event is then read as a reader of the cut would. If its time comes out wrong, as it may
 * after damage, a new packet starts there.
 */
#include "convert/cut_plan.h"

#include "base/interrupt.h"
#include "base/limits.h"
#include "trace/packet_content.h"

/* How many later events are tried for one that ends where a byte does. */
#define MOST_EVENTS_AFTER 64

static struct error *too_many_wraps(const struct cut_plan *plan)
{
	return error_create(EFBIG,
			    "%s: its timestamps wrap more than the limit of %u times before the "
			    "window; ctf2/ can cut it",
			    plan->file->name, LIMIT_CUT_WRAPS);
}

/* The nearest that a file's first packet can set the clock to @wanted, without winding. */
static uint64_t nearest_begin(const struct cut_source *source, uint64_t wanted)
{
	if (source->layout.begin_mask)
		return MIN(wanted, source->layout.begin_mask);
	return source->roles[ROLE_CLOCK].class ? source->head.begin_clock : 0;
}

static bool follows_from(struct cut_source *source, uint64_t clock)
{
	struct reading reading = cut_source_read_header(source, clock);
	return reading.is_right && !reading.is_slight_fall;
}

/* Keeps an event only when the next is out of reach of the last kept, which gives the fewest. */
static struct error *find_pacers(struct cut_plan *plan, struct cut_source *source, uint32_t first)
{
	struct stream_cursor *cursor = &source->cursor;
	stream_cursor_start(cursor, source->stream_index, &(struct resume_point){ { first } },
			    (struct stream_pos){ plan->range.in_file.end }, INT64_MIN, plan->until);
	struct stream_pos previous = { 0 };
	uint64_t clock = 0; /* after the last pacer */
	for (bool is_first = true; stream_cursor_next(cursor); is_first = false) {
		const struct resume_point *event = stream_cursor_resume_point(cursor);
		TRY(cut_source_load(source, event->at.packet));
		if (is_first || follows_from(source, nearest_begin(source, event->clock))) {
			plan->pacers.count = 0;
		} else if (!plan->pacers.count || !follows_from(source, clock)) {
			/* One too many is enough to refuse, unless a later event needs none. */
			if (plan->pacers.count <= LIMIT_CUT_WRAPS)
				vector_push(&plan->pacers, previous);
			clock = event->clock;
		}
		if (event->key >= plan->from)
			return plan->pacers.count > LIMIT_CUT_WRAPS ? too_many_wraps(plan) : NULL;
		previous = event->at;
	}
	plan->pacers.count = 0;
	return stream_cursor_finish(cursor);
}

static struct error *count_inner_units(struct cut_plan *plan, const struct cut_source *source)
{
	const struct cut_layout *layout = &source->layout;
	uint32_t first = MAX(plan->range.in_file.first, plan->range.packets.first + 1);
	uint32_t end = MIN(plan->range.in_file.end, plan->range.packets.end - 1);
	/* A tracer that reuses its buffers leaves bytes of older events in the padding. */
	if (first >= end || layout->begin_mask != UINT64_MAX || !layout->keeps_head_size ||
	    stream_class_pads_events(layout->class))
		return NULL;
	struct trace_index *trace_index = plan->whole->trace_index;
	trace_index_list_units(trace_index, source->stream_index, first, end, &plan->units);
	return trace_index_count(trace_index, plan->units.list.items, plan->units.list.count);
}

struct error *cut_plan_init(struct cut_plan *plan, const struct selection *selection,
			    const struct data_file *original, enum packet_form form)
{
	struct trace_index *trace_index = selection->trace_index;
	*plan = (struct cut_plan){ NULL, &original->file, form, selection->from, selection->until };
	TRY(cut_range_find(selection, original, form, &plan->range));
	struct stream_set own = stream_set_of_one(trace_index->trace_set, original->stream);
	struct criteria whole = { &own, INT64_MIN, INT64_MAX };
	TRY(selection_create(trace_index, &whole, &plan->whole));
	uint32_t first = plan->range.in_file.first;
	if (first == plan->range.in_file.end)
		return NULL;
	AUTO(cut_source) source;
	cut_source_init(&source, plan->whole, form);
	TRY(cut_source_load(&source, first));
	plan->discarded_before =
		cut_range_discarded_before(&plan->range, &source.stream_index->list, plan->from);
	if (cut_layout_starts_anywhere(&source.layout))
		return count_inner_units(plan, &source);
	if (source.layout.carries_clock && !source.roles[ROLE_CLOCK].class)
		first = trace_index->ranges_by_file[original->index].first;
	return find_pacers(plan, &source, first);
}

void cut_plan_deinit(struct cut_plan *plan)
{
	selection_put(plan->whole);
	cut_range_deinit(&plan->range);
	unit_list_deinit(&plan->units);
	free(plan->pacers.items);
}

struct cut_packet cut_plan_start(const struct cut_plan *plan)
{
	uint32_t first = plan->range.in_file.first;
	if (plan->pacers.count)
		first = MIN(first, plan->pacers.items->packet);
	return (struct cut_packet){ .rest.at.packet = first };
}

void cut_plan_start_events(const struct cut_plan *plan, struct cut_source *source,
			   const struct resume_point *from, struct stream_pos stop, int64_t until)
{
	stream_cursor_start(&source->cursor, source->stream_index, from, stop,
			    plan->pacers.count ? INT64_MIN : plan->from, until);
}

static bool is_pacer(const struct cut_plan *plan, struct stream_pos at)
{
	const struct stream_pos *pacers = plan->pacers.items;
	size_t found =
		PARTITION_POINT(i, 0, plan->pacers.count, stream_pos_compare(pacers[i], at) < 0);
	return found < plan->pacers.count && !stream_pos_compare(pacers[found], at);
}

bool cut_plan_next_event(const struct cut_plan *plan, struct cut_source *source)
{
	struct stream_cursor *cursor = &source->cursor;
	while (stream_cursor_next(cursor)) {
		if (stream_cursor_key(cursor) >= plan->from ||
		    is_pacer(plan, stream_cursor_pos(cursor)))
			return true;
	}
	return false;
}

static const struct cut_gap *gap_before(const struct cut_plan *plan,
					const struct cut_packet *packet)
{
	return packet->gaps_before ? &plan->range.gaps.list.items[packet->gaps_before - 1] : NULL;
}

static const struct cut_gap *gap_after(const struct cut_plan *plan, const struct cut_packet *packet)
{
	const struct cut_gaps *gaps = &plan->range.gaps;
	return packet->gaps_before < gaps->list.count ? &gaps->list.items[packet->gaps_before]
						      : NULL;
}

/* Whether @gap, which may be NULL, makes two packets of the one that @packet is made from. */
static bool splits(const struct cut_gap *gap, const struct cut_packet *packet)
{
	return gap && gap->packet == packet->index && gap->next_packet == packet->index;
}

void cut_plan_put_head(const struct cut_plan *plan, struct cut_source *source,
		       const struct cut_packet *packet)
{
	uint64_t unit = source->layout.length_unit;
	struct replacements replacements = {
		source->layout.roles,
		{ [ROLE_TOTAL_LENGTH] = align_up(packet->content_bits, 8) / unit,
		  [ROLE_CONTENT_LENGTH] = align_up(packet->content_bits, unit) / unit,
		  [ROLE_CLOCK] = packet->begin,
		  [ROLE_END_CLOCK] = packet->end,
		  [ROLE_SEQUENCE_NUMBER] = source->packet.sequence },
	};
	if (packet->index >= plan->range.packets.first)
		replacements.values[ROLE_DISCARDED] =
			source->packet.discarded - plan->discarded_before;
	const struct cut_gap *gap = gap_before(plan, packet);
	if (gap) {
		replacements.values[ROLE_SEQUENCE_NUMBER] += gap->sequence;
		replacements.values[ROLE_DISCARDED] +=
			packet->spans_gap ? gap->discarded_within : gap->discarded;
	}
	cut_source_put_head(source, &replacements, packet->clock_before);
}

/* The source packet's range, within the window and between gaps. An unfinished one is repaired. */
static void clip_range(const struct cut_plan *plan, const struct cut_source *source,
		       struct cut_packet *packet)
{
	const struct cut_gap *before = gap_before(plan, packet), *after = gap_after(plan, packet);
	int64_t from = before ? before->until : plan->from,
		until = after ? after->from : plan->until;
	uint64_t low = plan->pacers.count ? 0 : cut_source_cycles(source, from);
	uint64_t high = MAX(cut_source_cycles(source, (wide_int)until + 1), 1) - 1;
	uint64_t end = source->head.end_clock;
	if (source->head.end < source->head.begin)
		end = cut_source_cycles(source, source->packet.end);
	packet->begin = MAX(MIN(source->head.begin_clock, high), low);
	packet->end = MAX(MIN(end, high), packet->begin);
}

static bool is_healthy(const struct cut_plan *plan, uint32_t index)
{
	struct packet_unit *const *units = plan->units.list.items;
	size_t found = PARTITION_POINT(i, 0, plan->units.list.count, units[i]->end_packet <= index);
	return found < plan->units.list.count && units[found]->first_packet <= index &&
	       !packet_unit_index(units[found])->problems.list.count;
}

static bool can_copy(const struct cut_plan *plan, struct cut_source *source,
		     const struct cut_packet *packet)
{
	const struct packet *own = &source->packet;
	uint32_t next = packet->index + 1;
	return is_healthy(plan, packet->index) && !splits(gap_before(plan, packet), packet) &&
	       !splits(gap_after(plan, packet), packet) &&
	       own->class == source->stream_index->stream->class && own->min_key >= plan->from &&
	       next < source->stream_index->list.packet_count &&
	       packet_reader_get(&source->packets, next)->min_key <= plan->until &&
	       packet->begin == source->head.begin_clock &&
	       (source->head.end == TIME_NONE || source->head.end >= source->head.begin) &&
	       !(own->packed && plan->form != PACKETS_AS_STORED) && !own->stretches &&
	       (source->head.bits | own->content_bits) % 8 == 0 &&
	       own->content_bits <= own->size * 8;
}

/* As late as the cursor's event, the packet's first, allows, and within the window. */
static uint64_t begin_for_event(struct cut_source *source, uint64_t earliest)
{
	int64_t time = stream_cursor_event(&source->cursor)->time;
	uint64_t begin = MAX(earliest, stream_cursor_resume_point(&source->cursor)->clock);
	if (time_of(source->packet.class->clock, begin) > time ||
	    !cut_source_read_header(source, begin).is_right)
		return cut_source_cycles(source, time);
	return begin;
}

/* Fits the beginning to its field. If it is too far ahead, makes @packet one that winds. */
static struct error *fit_begin(const struct cut_plan *plan, struct cut_source *source,
			       struct cut_packet *packet, bool *winds)
{
	uint64_t mask = source->layout.begin_mask, clock = packet->clock_before;
	*winds = false;
	if (mask == UINT64_MAX || !cut_layout_can_wind(&source->layout)) {
		packet->begin = nearest_begin(source, packet->begin);
		return NULL;
	}
	packet->begin = MAX(packet->begin, clock);
	if (packet->begin - clock <= mask)
		return NULL;
	/* An event may have a wider timestamp than its packet. */
	if (packet->has_events && source->head.end == TIME_NONE && follows_from(source, clock)) {
		packet->begin = clock;
		return NULL;
	}
	if ((packet->begin - clock) / mask > LIMIT_CUT_WRAPS)
		return too_many_wraps(plan);
	*winds = true;
	packet->begin = packet->end = clock + mask;
	packet->has_events = false;
	return NULL;
}

static void add_event(struct cut_source *source, struct cut_packet *packet)
{
	cut_source_put_event(source);
	encoder_drain(&source->encoder, NULL);
	packet->stop = stream_cursor_pos(&source->cursor);
	packet->stop.bit++;
}

/* The cursor is at the first. Sets @packet->rest if another packet has to take some. */
static struct error *add_events(const struct cut_plan *plan, struct cut_source *source,
				struct cut_packet *packet, struct cut_flaws *flaws)
{
	struct encoder *encoder = &source->encoder;
	bool can_split = cut_layout_starts_anywhere(&source->layout) &&
			 cut_layout_has_length(&source->layout);
	do {
		const struct resume_point *event = stream_cursor_resume_point(&source->cursor);
		struct reading reading = cut_source_read_header(source, encoder->clock);
		if (!reading.is_right && can_split && packet->stop.bit) {
			packet->rest = *event;
			packet->end = encoder->clock;
			return NULL;
		}
		/* From the same clock as in the source, a reader makes the same of it. */
		bool as_in_source = encoder->clock == event->clock;
		flaws->has_wrong_times |= !reading.is_right && !as_in_source;
		flaws->events_before += event->key < plan->from;
		add_event(source, packet);
		if (!reading.is_right && as_in_source)
			encoder->clock = reading.clock = cut_source_cycles(
				source, stream_cursor_event(&source->cursor)->time);
		packet->end = MAX(packet->end, reading.clock);
	} while (cut_plan_next_event(plan, source));
	return stream_cursor_finish(&source->cursor);
}

/*
 * Without a content length in bits, readers take what is left of the last byte for an event. So
 * this adds later events until one ends with a byte, if any does.
 */
static struct error *end_with_byte(struct cut_source *source, struct cut_packet *packet,
				   struct cut_flaws *flaws)
{
	struct stream_cursor *cursor = &source->cursor;
	struct encoder *encoder = &source->encoder;
	const struct field_class *header = source->packet.class->event_header;
	if (encoder->bit % 8 == 0 || cut_layout_ends_anywhere(&source->layout) ||
	    source->packet.packed || (header && header->alignment >= 8) ||
	    !stream_cursor_passed_last_key(cursor))
		return NULL;
	struct cut_packet longer = *packet;
	struct resume_point from = *stream_cursor_resume_point(cursor);
	stream_cursor_start(cursor, source->stream_index, &from,
			    (struct stream_pos){ packet->index + 1 }, INT64_MIN, INT64_MAX);
	for (int count = 1; count <= MOST_EVENTS_AFTER && stream_cursor_next(cursor); count++) {
		uint64_t clock = cut_source_read_header(source, encoder->clock).clock;
		longer.end = MAX(longer.end, clock);
		add_event(source, &longer);
		if (encoder->bit % 8 == 0) {
			*packet = longer;
			packet->content_bits = encoder->bit;
			flaws->events_after += (uint64_t)count;
			break;
		}
	}
	return stream_cursor_finish(cursor);
}

/* Moves the cursor to the packet's first event, if it has any between the gaps around it. */
static struct error *find_first_event(const struct cut_plan *plan, struct cut_source *source,
				      struct cut_packet *packet)
{
	const struct cut_gap *before = gap_before(plan, packet), *after = gap_after(plan, packet);
	cut_plan_start_events(plan, source, &packet->rest, (struct stream_pos){ packet->index + 1 },
			      splits(after, packet) ? after->after_key : plan->until);
	do
		packet->has_events = cut_plan_next_event(plan, source);
	while (packet->has_events && splits(before, packet) &&
	       stream_cursor_key(&source->cursor) <= before->after_key);
	if (packet->has_events)
		packet->first = *stream_cursor_resume_point(&source->cursor);
	return stream_cursor_finish(&source->cursor);
}

/* @packet->rest is where it starts, and its range is clipped. */
static struct error *plan_encoded(const struct cut_plan *plan, struct cut_source *source,
				  struct cut_packet *packet, struct cut_flaws *flaws)
{
	struct resume_point start = packet->rest;
	TRY(find_first_event(plan, source, packet));
	if (packet->has_events)
		packet->begin = begin_for_event(source, packet->begin);
	bool defers_events;
	TRY(fit_begin(plan, source, packet, &defers_events));
	if (packet->spans_gap) {
		defers_events = packet->has_events;
		packet->has_events = false;
		packet->end = packet->begin;
		packet->begin =
			MIN(cut_source_cycles(source, gap_before(plan, packet)->from), packet->end);
	}
	if (!defers_events)
		packet->rest = (struct resume_point){ { packet->index + 1 } };
	else if (packet->first.at.bit)
		packet->rest = packet->first; /* so that the events before are skipped only once */
	cut_plan_put_head(plan, source, packet);
	packet->end = MAX(packet->end, source->encoder.clock);
	if (packet->has_events)
		TRY(add_events(plan, source, packet, flaws));
	packet->content_bits = source->encoder.bit;
	packet->clock_after = source->encoder.clock;
	if (source->stream_index->list.schema->class->dialect == DIALECT_CTF_2_PROPOSAL &&
	    source->head.end != TIME_NONE)
		packet->clock_after = packet->end;
	if (packet->rest.at.packet == packet->index)
		return NULL;
	if (!(packet->ends_at_gap = splits(gap_after(plan, packet), packet)))
		return packet->has_events ? end_with_byte(source, packet, flaws) : NULL;
	bool has_more = stream_cursor_passed_last_key(&source->cursor);
	packet->rest = has_more ? *stream_cursor_resume_point(&source->cursor) : start;
	return NULL;
}

/* One that cannot be unpacked is left out, like other damage. */
static struct error *is_readable(const struct cut_plan *plan, const struct cut_source *source,
				 bool *ret)
{
	if ((*ret = !source->packet.packed || is_healthy(plan, source->index)))
		return NULL;
	return packet_is_readable(&source->stream_index->list, source->index, ret);
}

/* Loads the first packet from @from on that the cut has, and moves @from there. */
static struct error *load_next(const struct cut_plan *plan, struct cut_source *source,
			       struct resume_point *from, bool *found)
{
	*found = false;
	for (uint32_t index = from->at.packet; index < plan->range.in_file.end; index++) {
		TRY(interrupt_check());
		if (packet_reader_get(&source->packets, index)->file == plan->file) {
			TRY(cut_source_load(source, index));
			TRY(is_readable(plan, source, found));
		}
		if (*found)
			break;
		*from = (struct resume_point){ { index + 1 } };
	}
	return NULL;
}

struct error *cut_plan_next(const struct cut_plan *plan, struct cut_source *source,
			    struct cut_packet *packet, struct cut_flaws *flaws, bool *found)
{
	struct resume_point from = packet->rest;
	TRY(load_next(plan, source, &from, found));
	if (!*found)
		return NULL;
	if (source->layout.has_fixed_length)
		return error_create(ENOTSUP,
				    "%s: cannot be cut, since other fields depend on the length of "
				    "a packet",
				    plan->file->name);
	const struct cut_gaps *gaps = &plan->range.gaps;
	bool spans_gap =
		packet->ends_at_gap && !cut_layout_sets(&source->layout, ROLE_SEQUENCE_NUMBER);
	size_t gaps_before =
		PARTITION_POINT(i, packet->gaps_before + packet->ends_at_gap, gaps->list.count,
				gaps->list.items[i].packet < from.at.packet);
	*packet = (struct cut_packet){ from.at.packet, .clock_before = packet->clock_after,
				       .gaps_before = gaps_before, .spans_gap = spans_gap,
				       .rest = from };
	clip_range(plan, source, packet);
	if (from.at.bit || !can_copy(plan, source, packet))
		return plan_encoded(plan, source, packet, flaws);
	packet->is_copied = true;
	packet->content_bits = source->packet.content_bits;
	packet->rest.at.packet++;
	return NULL;
}
