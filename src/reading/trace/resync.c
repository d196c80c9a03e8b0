#include "trace/resync.h"

#include <inttypes.h>

#include "trace/walker.h"

/* How many events in a row show where events resume: with times that rise, and without. */
#define TIMED_RUN 8
#define UNTIMED_RUN 32
/* A step in time stands out if it is this many times those around it. */
#define OUTLIER 16
/* No plausible step is as long, even if timestamps have 64 bits: three days at 1 GHz. */
#define STEP_MASK ((UINT64_C(1) << 48) - 1)

/* Noise may decode as a few events before it fails. Those before them show the usual pace. */
#define SUSPECT_EVENTS 4
#define RECENT_EVENTS 32

/* A run must fit in this. All tries together read a fixed multiple of the file, at most. */
#define RUN_BYTES (256 * KIB)
#define CREDIT_PER_BYTE 64

/* No event starts with this many equal bytes: they are erased flash, or reserved space. */
#define FILL_BYTES (4 * KIB)

/* A stretch starts as aligned as any usual field, however many bytes were lost before it. */
#define STRETCH_ALIGNMENT 512

struct recent_event {
	uint64_t start, end; /* in bits */
	uint64_t clock; /* before it */
};

struct resync {
	struct packet *packet;
	struct packet_list list;
	struct walker walker;
	struct decoder decoder; /* for tries */
	struct read_buffer input;
	uint64_t credit; /* the bytes that tries may still read */

	/* The last events of the stretch being walked, and after them where it failed. */
	struct recent_event recent[2 * RECENT_EVENTS + 1];
	size_t count;
	uint64_t pace; /* the longest step between them that is believed */
	uint64_t mask; /* of the timestamp that was tried last; 0 if there was none */
};

static void resync_deinit(struct resync *resync)
{
	walker_deinit(&resync->walker);
	free(resync->decoder.registers);
	read_buffer_deinit(&resync->input);
}

static void remember_event(struct resync *resync)
{
	const struct walker *walker = &resync->walker;
	if (resync->count == 2 * RECENT_EVENTS) {
		memcpy(resync->recent, resync->recent + RECENT_EVENTS,
		       RECENT_EVENTS * sizeof(*resync->recent));
		resync->count = RECENT_EVENTS;
	}
	resync->recent[resync->count++] =
		(struct recent_event){ walker->resume.at.bit, walker->event_end,
				       walker->resume.clock };
}

/* Returns whether something other than events follows. */
static bool walk_stretch(struct resync *resync, struct stretch *stretch)
{
	struct walker *walker = &resync->walker;
	struct resume_point from = { { 0, stretch->start }, stretch->clock, INT64_MIN };
	walker_start(walker, &resync->list, &from, (struct stream_pos){ 1 });
	stretch->start = walker->decoder.bit;
	for (resync->count = 0; walker_next(walker);) {
		if (!resync->count)
			stretch->first_time = walker->event.time;
		remember_event(resync);
		struct batch batch = walker_batch(walker);
		if (batch.end - batch.first > RECENT_EVENTS)
			walker_pass(walker, batch.end - RECENT_EVENTS);
	}
	/* Exactly so many, since which others are here depends on the batches. */
	size_t excess = resync->count - MIN(resync->count, RECENT_EVENTS);
	resync->count -= excess;
	memmove(resync->recent, resync->recent + excess, resync->count * sizeof(*resync->recent));
	uint64_t bit = walker->decoder.bit;
	resync->recent[resync->count] = (struct recent_event){ bit, bit, walker->decoder.clock };
	return !walker->input.error && bit + 8 <= stretch->end;
}

static uint64_t stamp_mask(const struct field_class *stamp)
{
	return field_is_fixed(stamp) ? low_mask(stamp->bits) : UINT64_MAX;
}

/* Forgets the last events from one whose time leaps, as noise. Sets the pace by the others. */
static void drop_suspects(struct resync *resync)
{
	const struct field_class *stamp =
		field_find_role(resync->walker.head.code->class->event_header, ROLE_CLOCK);
	uint64_t small = stamp ? (stamp_mask(stamp) & STEP_MASK) >> 12 : UINT64_MAX;
	resync->pace = 0;
	for (size_t i = 1; i < resync->count; i++) {
		uint64_t step = resync->recent[i + 1].clock - resync->recent[i].clock;
		if (i > 1 && i + SUSPECT_EVENTS >= resync->count && step > small &&
		    step / OUTLIER > resync->pace)
			resync->count = i;
		else if (resync->count > SUSPECT_EVENTS)
			resync->pace = MAX(resync->pace, step & STEP_MASK);
	}
}

static bool is_plausible(const struct resync *resync, uint64_t step)
{
	return step <= MAX((resync->mask & STEP_MASK) / OUTLIER, 2 * resync->pace);
}

static bool try_event(struct resync *resync)
{
	struct decoder *decoder = &resync->decoder;
	const struct stream_code *stream = resync->walker.head.code;
	uint64_t start = decoder->bit;
	decoder->weight = decoder->empty_elements = decoder->roles_seen = 0;
	if (decoder_skip(decoder, &stream->event_header))
		return false;
	const struct event_code *code = stream_code_event(
		stream, decoder_role(decoder, ROLE_EVENT_CLASS_ID, stream->default_id));
	if (!code)
		return false;
	resync->mask =
		decoder_saw(decoder, ROLE_CLOCK) ? stamp_mask(decoder->roles[ROLE_CLOCK].class) : 0;
	/* Blank space is no event. */
	if (resync->mask > UINT16_MAX && !decoder_role(decoder, ROLE_CLOCK, 0))
		return false;
	return !decoder_skip(decoder, &code->body) && decoder->bit > start;
}

/*
 * Noise that ends where an event starts can pass for one more event before a true run. So the
 * first step must be like the others, and must not take the clock round once more.
 */
static bool try_run(struct resync *resync)
{
	const struct decoder *decoder = &resync->decoder;
	uint64_t before = decoder->clock, first_step = 0, longest = resync->pace;
	if (!try_event(resync))
		return false;
	uint64_t first = decoder->clock;
	for (int count = 2; count <= UNTIMED_RUN; count++) {
		uint64_t clock = decoder->clock;
		if (!try_event(resync) || !is_plausible(resync, decoder->clock - clock))
			return false;
		if (count == 2)
			first_step = decoder->clock - clock;
		else
			longest = MAX(longest, decoder->clock - clock);
		if (resync->pace && first_step > resync->mask - ((first - before) & resync->mask))
			return false;
		if (count >= TIMED_RUN && decoder->clock > first + first_step)
			return first_step / OUTLIER <= longest;
	}
	/* With a clock that stands still, a repeated byte would do. */
	return !resync->mask;
}

static bool run_starts_at(struct resync *resync, uint64_t offset)
{
	struct decoder *decoder = &resync->decoder;
	struct file *file = resync->packet->file;
	const uint8_t *bytes =
		read_buffer_get(&resync->input, file, offset, RUN_BYTES, 2 * RUN_BYTES);
	if (!bytes)
		return false;
	resync->credit += CREDIT_PER_BYTE;
	decoder->origin = (uintptr_t)bytes;
	decoder->end = 8 * MIN(MIN(resync->credit, RUN_BYTES), file->state.size - offset);
	decoder->bit = decoder->needed = 0;
	decoder->any_byte_order = false;
	decoder->clock = resync->recent[resync->count].clock;
	bool found = try_run(resync);
	/* A string without an end was searched to the last byte; a wild length cost nothing. */
	bool searched = decoder->needed > decoder->end && decoder->needed <= decoder->end + 32;
	resync->credit -= (searched ? decoder->end : MIN(decoder->bit, decoder->end)) / 8;
	return found;
}

/* Whether each of the FILL_BYTES from @offset on is the start of a fill. */
static bool is_in_fill(struct resync *resync, uint64_t offset)
{
	struct file *file = resync->packet->file;
	if (file->state.size - offset < 2 * FILL_BYTES)
		return false;
	const uint8_t *bytes =
		read_buffer_get(&resync->input, file, offset, RUN_BYTES, 2 * RUN_BYTES);
	return bytes && memcmp(bytes, bytes + 1, 2 * FILL_BYTES - 1) == 0;
}

/* The byte of @stretch at which the first run starts, from within its last event on; or 0. */
static uint64_t find_run(struct resync *resync, const struct stretch *stretch)
{
	uint64_t at = resync->recent[resync->count ? resync->count - 1 : 0].start / 8 + 1;
	for (; at < stretch->end / 8 && !resync->input.error; at++) {
		if (at % FILL_BYTES == 0 && is_in_fill(resync, stretch->origin + at))
			at += FILL_BYTES - 1;
		else if (run_starts_at(resync, stretch->origin + at))
			return at;
	}
	return 0;
}

/* Ends @stretch before the run that was just found at its byte @at, and returns the run's. */
static struct stretch split(struct resync *resync, struct stretch *stretch, uint64_t at, bool first)
{
	/* An event that the run begins inside has lost bytes. */
	if (resync->count && at * 8 < resync->recent[resync->count - 1].end)
		resync->count--;
	/* So few at the very start are believed only if the run goes on from their time. */
	uint64_t leap = resync->decoder.clock - resync->recent[resync->count].clock;
	if (first && resync->count <= SUSPECT_EVENTS &&
	    (!resync->mask || !is_plausible(resync, leap)))
		resync->count = 0;
	const struct recent_event *lost = &resync->recent[resync->count];
	uint64_t start = align_up(at * 8, STRETCH_ALIGNMENT), shift = start / 8 - at;
	struct stretch next = { start, stretch->end + shift * 8, stretch->origin - shift,
				lost->clock };
	stretch->end = lost->start;
	return next;
}

struct error *resync_packet(const struct schema *schema, struct packet *packet,
			    struct stretches *stretches, struct problems *problems)
{
	AUTO(resync) resync = { packet, { schema, 0, packet, 1 }, .credit = 16 * RUN_BYTES };
	walker_init(&resync.walker);
	resync.walker.skips_values = true;
	decoder_prepare(&resync.decoder, schema);
	packet->stretches = stretches;
	vector_push(&stretches->list, (struct stretch){ 0, packet->size * 8, packet->offset });
	for (;;) {
		struct stretch *stretch = vector_last(&stretches->list);
		AUTO_PROBLEMS met = { 0 };
		resync.walker.problems = &met;
		if (!walk_stretch(&resync, stretch))
			break;
		drop_suspects(&resync);
		uint64_t at = find_run(&resync, stretch);
		if (!at)
			break;
		struct stretch next = split(&resync, stretch, at, stretches->list.count == 1);
		problems_add(problems, packet->file->name, stretch->origin + stretch->end / 8,
			     "went on at the next run of events",
			     "%" PRIu64 " bytes are not events: %s", at - stretch->end / 8,
			     resync.walker.incomplete ? vector_last(&met.list)->what
						      : "the file ends inside an event");
		vector_push(&stretches->list, next);
	}
	if (stretches->list.count == 1) {
		stretches->list.count = 0;
		packet->stretches = NULL;
	}
	TRY(walker_finish(&resync.walker));
	return read_buffer_take_error(&resync.input);
}
