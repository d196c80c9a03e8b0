/*
 * The walker has two ways to read an event. The careful path, here, reads any one event and decides
 * what to do about each fault. The quick loop (walker_quick.c) finds a batch of healthy ones, and
 * leaves every other to the careful path; the two must agree on all that the loop takes.
 *
 * Invariants, between events:
 * - The decoder is at the start of an event, with the clock as it was before that event. A try
 *   that fails or needs more bytes puts both back.
 * - stop <= content_end, and the packet's min_key <= max_key. stop is 0 once the packet is left.
 * - A packed packet is in memory whole; of any other, the bytes up to decoder.end are.
 * - A batch points into the read buffer and the values, so nothing is read or decoded until all of
 *   it has been visited.
 * - quick_end is 0 unless the decoder is on a byte boundary and its clock is at the key.
 */
#include "trace/walker.h"

#include <assert.h>
#include <inttypes.h>

#include "base/limits.h"
#include "trace/walker_load.h"
#include "trace/walker_private.h"
#include "trace/walker_quick.h"
#include "trace/walker_stamps.h"

/* Zeros after an event of zeros that show the space was never written. */
#define BLANK_RUN 32
/* A timestamp this wide is not 0 by chance. */
#define WIDE_STAMP_BITS 24

#define SKIPPED_REST "skipped the rest of the packet"
#define KEPT_IN_PLACE "kept the event, with that time, in its place in the stream"

void walker_init(struct walker *walker)
{
	*walker = (struct walker){ .from_key = INT64_MIN,
				   .until_key = INT64_MAX,
				   .read_size = DEFAULT_READ_SIZE,
				   .next_read = DEFAULT_READ_SIZE };
}

void walker_deinit(struct walker *walker)
{
	free(walker->decoder.registers);
	free(walker->values.slots.items);
	free(walker->packet_values.slots.items);
	free(walker->refs);
	free(walker->bodies.items);
	free(walker->bodies.ops);
	buffer_deinit(&walker->head_bytes);
	read_buffer_deinit(&walker->input);
}

static bool before_end(const struct walker *walker, struct stream_pos position)
{
	return stream_pos_compare(position, walker->end) < 0;
}

void walker_start(struct walker *walker, const struct packet_list *list,
		  const struct resume_point *from, struct stream_pos end)
{
	if (list->schema != walker->list.schema)
		decoder_prepare(&walker->decoder, list->schema);
	walker->list = *list;
	walker->packets = (struct packet_reader){ list->encoded };
	walker->end = end;
	walker->end_file = NULL;
	if (end.bit) {
		struct packet last = packet_list_get(list, end.packet);
		walker->end_file = last.file;
		walker->end_offset = last.offset;
	}
	walker->resume = *from;
	walker->damaged = walker->passed_until_key = false;
	walker->key_before = INT64_MIN;
	walker->next_ref = walker->refs_end = NULL;
	walker_leave_packet(walker);
	if (before_end(walker, from->at))
		walker_enter_packet(walker, from);
}

/* One try at an event. */
struct attempt {
	uint64_t bit, clock; /* before it */
	bool last_big_endian, any_byte_order;
	const struct event_code *code;
	uint64_t id;
	uint64_t cycles;
	uint64_t fall; /* of a narrow timestamp that is out of order */
	int64_t time, key;
	const struct field_class *stamp; /* NULL if its header has none */
	unsigned int zero_stamp_bits; /* if its timestamp is 0 */
	bool wanted;
};

static void rewind_to(struct walker *walker, const struct attempt *attempt)
{
	walker->decoder.bit = attempt->bit;
	walker->decoder.clock = attempt->clock;
	walker->decoder.last_big_endian = attempt->last_big_endian;
	walker->decoder.any_byte_order = attempt->any_byte_order;
}

static void abandon_packet(struct walker *walker)
{
	walker->damaged = walker->incomplete = true;
	walker_leave_packet(walker);
}

/* Takes back the wrap that the decoder has added, if the event is only out of order. */
static void check_order(struct walker *walker, struct attempt *attempt)
{
	struct decoder *decoder = &walker->decoder;
	uint64_t fall = stamp_slight_fall(attempt->stamp, attempt->clock, decoder->clock);
	if (!fall || walker->believes_stamps)
		return;
	/* Some versions of LTTng end a packet a little early. */
	bool is_exact = walker_has_wide_form(walker);
	uint64_t slack = is_exact ? stamp_mask(attempt->stamp) / SLIGHT_STEP : 0;
	if ((is_exact && !walker_has_wide_range(walker)) ||
	    walker_confirms_wrap(walker, decoder->clock, slack))
		return;
	attempt->fall = fall;
	decoder->clock = attempt->clock - fall;
}

static enum fault read_event(struct walker *walker, struct attempt *attempt)
{
	struct decoder *decoder = &walker->decoder;
	const struct stream_code *stream = walker->head.code;
	decoder->weight = decoder->empty_elements = decoder->roles_seen = 0;
	enum fault fault = decoder_skip(decoder, &stream->event_header);
	if (fault)
		return fault;
	if (!decoder_role(decoder, ROLE_CLOCK, 1))
		attempt->zero_stamp_bits = decoder->roles[ROLE_CLOCK].class->bits;
	if (decoder_saw(decoder, ROLE_CLOCK)) {
		attempt->stamp = decoder->roles[ROLE_CLOCK].class;
		check_order(walker, attempt);
	}
	attempt->cycles = decoder->clock;
	attempt->time = time_of(stream->class->clock, decoder->clock);
	attempt->key = MIN(MAX(attempt->time, walker->key), walker->max_key);
	attempt->id = decoder_role(decoder, ROLE_EVENT_CLASS_ID, stream->default_id);
	attempt->code = stream_code_event(stream, attempt->id);
	if (!attempt->code)
		return FAULT_NONE;
	attempt->wanted = walker_wants(walker, attempt->code) && attempt->key >= walker->from_key;
	walker->values.slots.count = 0;
	return walker_decode_body(walker, attempt->code, attempt->wanted);
}

/* Whether the bytes in memory from bit @from to bit @to are all 0. */
static bool is_blank(const struct decoder *decoder, uint64_t from, uint64_t to)
{
	for (uint64_t bit = align_up(from, 8); bit + 8 <= MIN(to, decoder->end); bit += 8) {
		if (*decoder_byte(decoder, bit))
			return false;
	}
	return true;
}

static void report_blank(struct walker *walker)
{
	walker_report(walker, SKIPPED_REST, "there are zeros where an event should be");
	abandon_packet(walker);
}

/* The event at decoder.bit needs bit @needed, which is not in memory. */
static void handle_short(struct walker *walker, uint64_t needed)
{
	const struct packet *packet = &walker->packet;
	const struct head *head = &walker->head;
	uint64_t bit = walker->decoder.bit;
	if (needed <= walker->content_end && needed / 8 - bit / 8 < LIMIT_EVENT_BYTES) {
		walker_load(walker, needed);
		return;
	}
	uint64_t alignment = MAX(head->code->event_header.ops->alignment, 8);
	bool exact_end = head->has_content && !head->storage.compression;
	bool cut = !packet->packed && packet->content_bits > packet->size * 8;
	if (needed <= walker->content_end) {
		walker_report(walker, SKIPPED_REST, "an event is longer than the limit of %u MiB",
			      LIMIT_EVENT_BYTES >> 20);
	} else if (cut || (!exact_end && align_up(bit, alignment) >= walker->content_end)) {
		/* Finding the packet has reported the cut; and padding is no event. */
		walker_leave_packet(walker);
		return;
	} else if (head->has_total | head->has_content) {
		walker_report(walker, "left the event out",
			      "an event runs past the end of its packet");
	} else {
		walker_report(walker, "left the event out", "the file ends inside an event");
		walker->incomplete = true;
		walker_leave_packet(walker);
		return;
	}
	abandon_packet(walker);
}

static void handle_fault(struct walker *walker, const struct attempt *attempt, enum fault fault)
{
	struct decoder *decoder = &walker->decoder;
	uint64_t end = decoder->bit;
	rewind_to(walker, attempt);
	if (fault == FAULT_SHORT) {
		handle_short(walker, decoder->needed);
		return;
	}
	AUTO_BUFFER why = { 0 };
	if (fault)
		decoder_describe(decoder, fault, &why);
	else if (attempt->code)
		buffer_puts(&why, "it takes no room, so there would be no end of them");
	else if (end > attempt->bit && is_blank(decoder, attempt->bit, end + BLANK_RUN * 8))
		buffer_puts(&why, "there are only zeros");
	else
		buffer_printf(&why, "event class %" PRIu64 " is not declared", attempt->id);
	walker_report(walker, SKIPPED_REST, "cannot decode an event: %s", buffer_string(&why));
	abandon_packet(walker);
}

/*
 * Space that was reserved but never written decodes as events of class 0 with a wrapped clock.
 * Returns true if the event was dealt with, as that or by asking for more bytes.
 */
static bool handle_zeros(struct walker *walker, const struct attempt *attempt)
{
	struct decoder *decoder = &walker->decoder;
	uint64_t run_end = decoder->bit + BLANK_RUN * 8, end = MIN(run_end, walker->content_end);
	/* A whole timestamp of 0, in a packet that has a range, needs no run to bear it out. */
	if (attempt->zero_stamp_bits == 64 && walker->has_range)
		end = decoder->bit;
	if (!attempt->zero_stamp_bits || !attempt->clock ||
	    (end < run_end && attempt->zero_stamp_bits < WIDE_STAMP_BITS) ||
	    !is_blank(decoder, attempt->bit, end))
		return false;
	rewind_to(walker, attempt);
	if (end > decoder->end)
		walker_load(walker, end);
	else
		report_blank(walker);
	return true;
}

/* Some tracers stamp an event a little before they open its packet. */
static bool is_implausible(const struct walker *walker, int64_t time)
{
	const struct head *head = &walker->head;
	wide_int earliest = 2 * (wide_int)head->begin - head->end - NS_PER_S;
	return walker->has_range && (time > head->end || time < earliest);
}

static bool rest_decodes(struct walker *walker, const struct attempt *attempt)
{
	AUTO(walker) lookahead;
	walker_init(&lookahead);
	lookahead.believes_stamps = true;
	uint32_t packet = walker->resume.at.packet;
	struct resume_point from = { { packet, attempt->bit }, attempt->clock, walker->key, true };
	walker_start(&lookahead, &walker->list, &from, (struct stream_pos){ packet + 1 });
	walker_skip_all(&lookahead);
	walker->input.error = walker_finish(&lookahead);
	return !lookahead.damaged && !walker->input.error;
}

/* A sound range is repaired only for tracer versions that are known to get it wrong. */
static bool is_known_quirk(const struct walker *walker, int64_t time)
{
	return time >= walker->packet.begin && time <= walker->packet.end;
}

static void report_time(struct walker *walker, const struct attempt *attempt)
{
	int64_t time = attempt->time;
	const struct head *head = &walker->head;
	if (time == TIME_FIRST || time == TIME_LAST)
		walker_report(walker, "gave it the nearest time that fits",
			      "an event's time does not fit in 64-bit nanoseconds");
	else if (attempt->fall && time < walker->key)
		walker_report(walker, "took the event for out of order, and added no wrap",
			      "a timestamp of %u bits falls by only %" PRIu64 " cycles",
			      (unsigned int)attempt->stamp->bits, attempt->fall);
	else if (time < walker->key)
		walker_report(walker, KEPT_IN_PLACE,
			      "time runs backwards, to %" PRId64 " after %" PRId64, time,
			      walker->key);
	else if (time > walker->max_key)
		walker_report(walker, KEPT_IN_PLACE,
			      "an event at %" PRId64 " is later than the next packet's first",
			      time);
	else if (walker->has_range && (time < head->begin || time > head->end))
		walker_report(
			walker,
			is_known_quirk(walker, time)
				? "kept the event, as this tracer is known to do that" HARMLESS
				: "kept the event",
			"an event at %" PRId64 " is outside its packet's range, %" PRId64
			" to %" PRId64,
			time, head->begin, head->end);
}

/* Returns false if the event is not to be believed. */
static bool check_time(struct walker *walker, const struct attempt *attempt)
{
	uint64_t end = walker->decoder.bit;
	walker->decoder.bit = attempt->bit;
	if (!walker->resume.trusted && is_implausible(walker, attempt->time)) {
		if (!rest_decodes(walker, attempt)) {
			rewind_to(walker, attempt);
			walker_report(walker, SKIPPED_REST,
				      "an event is outside its packet's range, and damage follows");
			abandon_packet(walker);
			return false;
		}
		walker->resume.trusted = true;
	}
	if (walker->problems && attempt->time != TIME_NONE)
		report_time(walker, attempt);
	walker->decoder.bit = end;
	return true;
}

static void deliver(struct walker *walker, const struct attempt *attempt)
{
	walker->event.class = walker->list.first_class + attempt->code->index;
	walker->event.time = attempt->time;
	walker->event.bytes = NULL;
	walker->event.unloaded = NULL;
	walker->event.slots = walker->values.slots.items;
	walker->resume.at.bit = attempt->bit;
	walker->resume.clock = attempt->clock;
	walker->resume.key = attempt->key;
	walker->event_end = walker->decoder.bit;
	walker->weight = walker->decoder.weight;
}

/* Decodes the event's values, whether or not they are wanted, and leaves the decoder after them. */
static void describe(struct walker *walker, const struct attempt *attempt, struct buffer *out)
{
	struct decoder *decoder = &walker->decoder;
	rewind_to(walker, attempt);
	decoder->weight = decoder->empty_elements = 0;
	decoder_skip(decoder, &walker->head.code->event_header);
	decoder->weight = decoder->empty_elements = 0;
	decoder_decode(decoder, &attempt->code->body, attempt->code->slot_count);
	struct event event = { walker->list.first_class + attempt->code->index, TIME_NONE,
			       .slots = walker->values.slots.items, walker->event.packet_slots,
			       walker->event.packet_serial };
	walker->describe(walker->describe_arg, &event, out);
}

/* Of an event that decodes, but is not to be believed. It does not move the clock. */
static void leave_out(struct walker *walker, const struct attempt *attempt, const char *why)
{
	struct decoder *decoder = &walker->decoder;
	uint64_t end = decoder->bit;
	if (walker->problems) {
		AUTO_BUFFER what = { 0 };
		buffer_puts(&what, why);
		if (attempt->time != TIME_NONE)
			buffer_printf(&what, ", at %" PRId64, attempt->time);
		if (walker->describe) {
			buffer_puts(&what, ": ");
			describe(walker, attempt, &what);
		}
		decoder->bit = attempt->bit;
		walker_report_always(walker, "left the event out", buffer_string(&what));
	}
	decoder->bit = end;
	decoder->clock = attempt->clock;
}

/* Returns true if the event was dealt with, by leaving it out or by asking for more bytes. */
static bool handle_doubt(struct walker *walker, const struct attempt *attempt)
{
	if (attempt->bit < walker->sure_start || attempt->bit >= walker->sure_end) {
		leave_out(walker, attempt, "an event is next to damage");
		return true;
	}
	if (!attempt->stamp)
		return false;
	struct stamp_damage damage =
		walker_stamp_damage(walker, attempt->stamp, attempt->clock, attempt->cycles);
	damage.found = (damage.found && !walker_confirms_wrap(walker, attempt->cycles, 0)) ||
		       (damage.is_suspect && walker_adds_wrap(walker, attempt->bit));
	if (damage.needed) {
		rewind_to(walker, attempt);
		walker_load(walker, damage.needed);
	} else if (damage.found) {
		leave_out(walker, attempt, "an event's timestamp is damaged");
		walker->lacks_event = true;
	}
	return damage.needed || damage.found;
}

/* Before a packet's first event, that of its beginning. */
static int64_t key_before_gap(const struct walker *walker, const struct attempt *attempt)
{
	return MIN(time_of(walker->head.code->class->clock, attempt->clock), walker->key);
}

/* Reads one event, or finds out why not. Returns true if it delivered one. */
static bool walk_carefully(struct walker *walker)
{
	struct decoder *decoder = &walker->decoder;
	struct attempt attempt = { decoder->bit, decoder->clock, decoder->last_big_endian,
				   decoder->any_byte_order };
	walker->quick_end = 0;
	enum fault fault = read_event(walker, &attempt);
	if (fault || !attempt.code || decoder->bit == attempt.bit) {
		handle_fault(walker, &attempt, fault);
		return false;
	}
	if (handle_zeros(walker, &attempt) || handle_doubt(walker, &attempt) ||
	    !check_time(walker, &attempt))
		return false;
	if (attempt.key > walker->until_key) {
		walker->passed_until_key = true;
		walker->resume.at.bit = attempt.bit;
		walker->resume.clock = attempt.clock;
		walker->resume.key = attempt.key;
		walker->end = (struct stream_pos){ 0 };
		walker_leave_packet(walker);
		return false;
	}
	if (walker->lacks_event && walker->gaps)
		key_ranges_add(walker->gaps,
			       (struct key_range){ key_before_gap(walker, &attempt), attempt.key });
	walker->lacks_event = false;
	walker->key = attempt.key;
	bool restarts = attempt.fall || (walker_has_wide_form(walker) && attempt.stamp &&
					 stamp_mask(attempt.stamp) > walker->narrow_mask);
	walker->last_step = restarts ? 0 : attempt.cycles - attempt.clock;
	walker_resume_quick(walker, attempt.time, attempt.cycles);
	if (attempt.wanted)
		deliver(walker, &attempt);
	return attempt.wanted;
}

/* Of the packet or stretch that has been walked to its end. @next is the stretch after, or NULL. */
static void note_gaps(struct walker *walker, const struct stretch *next)
{
	const struct packet *packet = &walker->packet;
	const struct stretch *own =
		packet->stretches ? &packet->stretches->list.items[walker->stretch] : NULL;
	if (packet->gap_before && (!own || !walker->stretch))
		key_ranges_add(walker->gaps,
			       (struct key_range){ walker->key_before, packet->min_key });
	if (packet->has_events &&
	    (!own || MAX(own->start, own->sure_start) < MIN(own->end, own->sure_end)))
		walker->key_before = walker->key;
	if (next ? next->follows_text
		 : !packet->gap_after && !walker->incomplete && !walker->lacks_event)
		return;
	int64_t until = walker->max_key;
	if (next)
		until = MIN(MAX(next->first_time, walker->key), until);
	key_ranges_add(walker->gaps, (struct key_range){ walker->key_before, until });
}

static const struct stretch *next_stretch(const struct walker *walker)
{
	const struct stretches *stretches = walker->packet.stretches;
	return stretches && walker->stretch + 1 < stretches->list.count
		       ? &stretches->list.items[walker->stretch + 1]
		       : NULL;
}

/* Or the next stretch of this one. */
static bool next_packet(struct walker *walker)
{
	if (walker->input.error || !before_end(walker, walker->resume.at))
		return false;
	const struct stretch *stretch = next_stretch(walker);
	if (walker->gaps)
		note_gaps(walker, stretch);
	struct resume_point start = { .at = { walker->resume.at.packet + 1 } };
	if (stretch)
		start = (struct resume_point){ { walker->resume.at.packet, stretch->start },
					       stretch->clock,
					       walker->key,
					       walker->resume.trusted };
	if (!before_end(walker, start.at))
		return false;
	walker->resume = start;
	walker_enter_packet(walker, &start);
	return true;
}

bool walker_advance(struct walker *walker)
{
	assert(walker->next_ref == walker->refs_end);
	for (;;) {
		if (walker_walk_quickly(walker))
			return true;
		if (walker->decoder.bit < walker->stop) {
			if (walk_carefully(walker))
				return true;
		} else if (!next_packet(walker)) {
			return false;
		}
	}
}

void walker_skip_all(struct walker *walker)
{
	int64_t from_key = walker->from_key;
	walker->from_key = INT64_MAX;
	walker->first_wanted_cycle = UINT64_MAX;
	while (walker_next(walker))
		;
	walker->from_key = from_key;
}
