#include "trace/resync.h"

#include <inttypes.h>

#include "base/ascii.h"
#include "base/utf8.h"
#include "trace/noise.h"

/* How many events in a row show where events resume: with times that rise, and without. */
#define TIMED_RUN 8
#define UNTIMED_RUN 32

/* A run must fit in this. All tries together read a fixed multiple of the file, at most. */
#define RUN_BYTES (256 * KIB)
#define CREDIT_PER_BYTE 64

/* No event starts with this many equal bytes: they are erased flash, or reserved space. */
#define FILL_BYTES (4 * KIB)

/* A stretch starts as aligned as any usual field, however many bytes were lost before it. */
#define STRETCH_ALIGNMENT 512

/* Console text of up to this length needs no run after it. Less than that may be text by chance. */
#define LINES_BYTES (4 * KIB)
#define CONVINCING_TEXT 8

struct run {
	uint64_t first_bits, bits; /* of its first event, and of all */
	uint64_t clock, mask; /* after its last, and the bits of that which were written */
};

struct resync {
	struct packet *packet;
	struct packet_list list;
	struct walker walker;
	struct decoder decoder; /* for tries */
	struct read_buffer input;
	uint64_t credit; /* the bytes that tries may still read */

	struct stretch *stretch; /* the last so far */
	struct walk_end end; /* of that */
	uint64_t mask; /* of the timestamp that was tried last; 0 if there was none */
	struct run run; /* that was tried last */
};

static void resync_deinit(struct resync *resync)
{
	walker_deinit(&resync->walker);
	free(resync->decoder.registers);
	read_buffer_deinit(&resync->input);
}

/* Returns whether something other than events follows. */
static bool walk_stretch(struct resync *resync)
{
	struct walker *walker = &resync->walker;
	struct stretch *stretch = resync->stretch;
	struct resume_point from = { { 0, stretch->start }, stretch->clock, INT64_MIN };
	walker_start(walker, &resync->list, &from, (struct stream_pos){ 1 });
	stretch->start = walker->decoder.bit;
	walk_to_end(walker, &resync->end);
	stretch->first_time = resync->end.first_time;
	return !walker->input.error && walker->decoder.bit + 8 <= stretch->end;
}

/* The bytes of the stretch from @at on. Sets @size to how many, up to RUN_BYTES; 0 on failure. */
static const uint8_t *bytes_at(struct resync *resync, uint64_t at, size_t *size)
{
	struct file *file = resync->packet->file;
	uint64_t offset = resync->stretch->origin + at;
	const uint8_t *bytes =
		read_buffer_get(&resync->input, file, offset, RUN_BYTES, 2 * RUN_BYTES);
	*size = bytes ? MIN(RUN_BYTES, file->state.size - offset) : 0;
	return bytes;
}

static void start_try(struct resync *resync, const uint8_t *bytes, size_t size, uint64_t clock)
{
	struct decoder *decoder = &resync->decoder;
	decoder->origin = (uintptr_t)bytes;
	decoder->end = 8 * size;
	decoder->bit = decoder->needed = 0;
	decoder->any_byte_order = false;
	decoder->clock = clock;
}

static bool is_plausible(const struct resync *resync, uint64_t mask, uint64_t step)
{
	return step <= MAX((mask & STEP_MASK) / OUTLIER, 2 * resync->end.pace);
}

static bool try_event(struct resync *resync)
{
	struct decoder *decoder = &resync->decoder;
	if (event_skip(decoder, resync->walker.head.code))
		return false;
	resync->mask =
		decoder_saw(decoder, ROLE_CLOCK) ? stamp_mask(decoder->roles[ROLE_CLOCK].class) : 0;
	/* Blank space is no event. */
	return resync->mask <= UINT16_MAX || decoder_role(decoder, ROLE_CLOCK, 0);
}

static bool try_next_event(struct resync *resync)
{
	uint64_t clock = resync->decoder.clock;
	return try_event(resync) &&
	       is_plausible(resync, resync->mask, resync->decoder.clock - clock);
}

/*
 * Noise that ends where an event starts can pass for one more event before a true run. So the
 * first step must be like the others, and must not take the clock round once more.
 */
static bool try_run(struct resync *resync)
{
	const struct decoder *decoder = &resync->decoder;
	uint64_t before = decoder->clock, first_step = 0, longest = resync->end.pace;
	if (!try_event(resync))
		return false;
	uint64_t first = decoder->clock;
	resync->run.first_bits = decoder->bit;
	for (int count = 2; count <= UNTIMED_RUN; count++) {
		uint64_t clock = decoder->clock;
		if (!try_next_event(resync))
			return false;
		if (count == 2)
			first_step = decoder->clock - clock;
		else
			longest = MAX(longest, decoder->clock - clock);
		if (resync->end.pace &&
		    first_step > resync->mask - ((first - before) & resync->mask))
			return false;
		if (count >= TIMED_RUN && decoder->clock > first + first_step)
			return first_step / OUTLIER <= longest;
	}
	/* With a clock that stands still, a repeated byte would do. */
	return !resync->mask;
}

static bool run_starts_at(struct resync *resync, uint64_t at)
{
	const struct decoder *decoder = &resync->decoder;
	size_t size;
	const uint8_t *bytes = bytes_at(resync, at, &size);
	if (!bytes)
		return false;
	resync->credit += CREDIT_PER_BYTE;
	start_try(resync, bytes, MIN(resync->credit, size),
		  resync->end.events[resync->end.believed].clock);
	bool found = try_run(resync);
	resync->run =
		(struct run){ resync->run.first_bits, decoder->bit, decoder->clock, resync->mask };
	/* A string without an end was searched to the last byte; a wild length cost nothing. */
	bool searched = decoder->needed > decoder->end && decoder->needed <= decoder->end + 32;
	resync->credit -= (searched ? decoder->end : MIN(decoder->bit, decoder->end)) / 8;
	return found;
}

/* Whether the @count bytes from @at on are there, and all the same. */
static bool is_fill(struct resync *resync, uint64_t at, size_t count)
{
	size_t size;
	const uint8_t *bytes = bytes_at(resync, at, &size);
	return size >= count && memcmp(bytes, bytes + 1, count - 1) == 0;
}

/* Damage may begin anywhere in the last event whose time is believed. */
static const struct recent_event *first_in_doubt(const struct walk_end *end)
{
	return &end->events[end->believed ? end->believed - 1 : 0];
}

/* The byte at which the first run starts, from within the last believed event on; else the end. */
static uint64_t find_first_run(struct resync *resync)
{
	uint64_t at = first_in_doubt(&resync->end)->start / 8 + 1;
	for (; at < resync->stretch->end / 8 && !resync->input.error; at++) {
		if (at % FILL_BYTES == 0 && is_fill(resync, at, 2 * FILL_BYTES))
			at += FILL_BYTES - 1;
		else if (run_starts_at(resync, at))
			return at;
	}
	return resync->stretch->end / 8;
}

static bool run_leaps(const struct resync *resync)
{
	const struct walk_end *end = &resync->end;
	uint64_t elapsed = resync->run.clock - end->events[end->believed].clock;
	return end->pace && elapsed / (2 * RECENT_EVENTS) > end->pace;
}

/*
 * True events that are read from a wrong byte can pass for events, even for a run, where they are
 * alike. Their times leap, so what goes on from an earlier time is preferred.
 */
static uint64_t find_run(struct resync *resync)
{
	uint64_t at = find_first_run(resync), end = resync->stretch->end / 8;
	if (at < end && walk_end_disbelieve(&resync->end, resync->run.clock, resync->run.mask))
		at = find_first_run(resync);
	if (at == end || !run_leaps(resync))
		return at;
	struct run leaping = resync->run;
	for (uint64_t other = at + 1; other < at + leaping.bits / 8; other++) {
		if (run_starts_at(resync, other) && !run_leaps(resync))
			return other;
	}
	resync->run = leaping;
	return at;
}

/* Just after the last newline of the text that the @size bytes start with; or 0. */
static size_t lines_length(const uint8_t *bytes, size_t size)
{
	const uint8_t *newline = size ? memrchr(bytes, '\n', utf8_text_length(bytes, size)) : NULL;
	return newline ? (size_t)(newline + 1 - bytes) : 0;
}

/* The length of the lines that start where @event does, if time goes on after them; else 0. */
static size_t lines_before_events(struct resync *resync, const struct recent_event *event)
{
	size_t size;
	const uint8_t *bytes = bytes_at(resync, event->start / 8, &size);
	size_t length = lines_length(bytes, MIN(size, LINES_BYTES));
	/* The next event may itself begin like a line. */
	for (int tries = 0; length && tries < 2;
	     tries++, length = lines_length(bytes, length - 1)) {
		size_t left = MIN(size - length, LINES_BYTES);
		start_try(resync, bytes + length, left, event->clock);
		if (!try_next_event(resync))
			continue;
		size_t first = resync->decoder.bit / 8;
		if (first == left || try_next_event(resync) ||
		    lines_length(bytes + length + first, left - first))
			return length;
	}
	return 0;
}

/* The length of all from where @event starts to byte @at, if that is text; else 0. */
static size_t text_up_to(struct resync *resync, const struct recent_event *event, uint64_t at)
{
	size_t size, length = at - MIN(at, event->start / 8);
	const uint8_t *bytes = bytes_at(resync, event->start / 8, &size);
	if (!length || length > size || utf8_text_length(bytes, length) != length)
		return 0;
	/* What follows a line may be the end of an event that the line was written into. */
	if (memchr(bytes, '\n', length))
		return ascii_is_space(bytes[length - 1]) ? length : 0;
	return length >= CONVINCING_TEXT ? length : 0;
}

/* Where the last stretch gives way to the next, or to the end of the file. */
struct interruption {
	uint64_t at; /* the byte of the last at which the next starts */
	const struct recent_event *text; /* where console text starts, if it is only that */
};

/* Text may have decoded as the last few events. With an @at of 0, it finds where the text ends. */
static struct interruption find_text(struct resync *resync, uint64_t at)
{
	const struct walk_end *end = &resync->end;
	for (size_t i = end->count - MIN(end->count, SUSPECT_EVENTS); i <= end->count; i++) {
		const struct recent_event *event = &end->events[i];
		size_t length =
			at ? text_up_to(resync, event, at) : lines_before_events(resync, event);
		if (event->start % 8 == 0 && length >= (i < end->believed ? CONVINCING_TEXT : 1))
			return (struct interruption){ event->start / 8 + length, event };
	}
	return (struct interruption){ at };
}

/* Whether a line ends at byte @at, as a greeting does before a device begins to trace. */
static bool follows_line(struct resync *resync, uint64_t at)
{
	size_t size;
	if (at < resync->stretch->start / 8 + CONVINCING_TEXT)
		return false;
	const uint8_t *bytes = bytes_at(resync, at - CONVINCING_TEXT, &size);
	return lines_length(bytes, MIN(size, CONVINCING_TEXT)) == CONVINCING_TEXT;
}

/* Ends the last stretch at bit @end, and returns one that starts at its byte @at. */
static struct stretch split(struct stretch *last, uint64_t end, uint64_t at, uint64_t clock)
{
	uint64_t start = align_up(MAX(at * 8, end), STRETCH_ALIGNMENT), shift = start / 8 - at;
	struct stretch next = { start, last->end + shift * 8, last->origin - shift, clock,
				.sure_end = UINT64_MAX };
	last->end = end;
	return next;
}

static struct stretch skip_text(struct resync *resync, struct interruption found,
				struct problems *problems)
{
	uint64_t start = found.text->start;
	problems_add(problems, resync->packet->file->name, resync->stretch->origin + start / 8,
		     "skipped them", "%" PRIu64 " bytes of text are among the events",
		     found.at - start / 8);
	struct stretch next = split(resync->stretch, start, found.at, found.text->clock);
	next.follows_text = true;
	return next;
}

/* A run has just been found at byte @at. */
static struct stretch skip_damage(struct resync *resync, uint64_t at, const char *why,
				  struct problems *problems)
{
	const struct walk_end *end = &resync->end;
	struct stretch *last = resync->stretch;
	/* So few at the very start are believed only if the run goes on from their time. */
	bool is_start = last == resync->packet->stretches->list.items &&
			end->believed <= SUSPECT_EVENTS &&
			(!end->believed || !resync->run.mask ||
			 !is_plausible(resync, resync->run.mask,
				       resync->run.clock - end->events[end->believed].clock));
	const struct recent_event *doubt = is_start ? end->events : first_in_doubt(end),
				  *after = doubt;
	while (after < end->events + end->count && after->start < at * 8)
		after++;
	last->sure_end = doubt->start;
	/* Damage may end inside an event, and leave it the right length. */
	bool first_is_sure = is_start || follows_line(resync, at);
	struct stretch next = split(last, after->start, at, doubt->clock);
	next.sure_start = first_is_sure ? 0 : next.start + resync->run.first_bits;
	uint64_t from = (at * 8 > last->end ? last->end : last->sure_end) / 8;
	problems_add(problems, resync->packet->file->name, last->origin + from,
		     "went on at the next run of events", "%" PRIu64 " bytes are not events: %s",
		     at - from, why);
	return next;
}

/* Of a stretch that no run follows. A cut and unwritten space put no event in doubt. */
static void doubt_last_events(struct resync *resync)
{
	uint64_t at = resync->end.events[resync->end.count].start / 8;
	if (resync->walker.damaged &&
	    !is_fill(resync, at, MIN(resync->stretch->end / 8 - at, FILL_BYTES)))
		resync->stretch->sure_end = first_in_doubt(&resync->end)->start;
}

/* Walks the last stretch, and ends it. Returns whether another follows. */
static bool find_next_stretch(struct resync *resync, struct problems *problems, struct stretch *ret)
{
	AUTO_PROBLEMS met = { 0 };
	resync->walker.problems = &met;
	if (!walk_stretch(resync))
		return false;
	struct interruption found = find_text(resync, 0);
	if (!found.text)
		found.at = find_run(resync);
	bool goes_on = found.at < resync->stretch->end / 8;
	if (!found.text && (goes_on || resync->walker.damaged))
		found = find_text(resync, found.at);
	if (found.text)
		*ret = skip_text(resync, found, problems);
	else if (goes_on)
		*ret = skip_damage(resync, found.at,
				   resync->walker.incomplete ? vector_last(&met.list)->what
							     : "the file ends inside an event",
				   problems);
	else
		doubt_last_events(resync);
	return goes_on;
}

struct error *resync_packet(const struct schema *schema, struct packet *packet,
			    struct stretches *stretches, struct problems *problems)
{
	AUTO(resync) resync = { packet, { schema, 0, packet, 1 }, .credit = 16 * RUN_BYTES };
	walker_init(&resync.walker);
	resync.walker.skips_values = true;
	decoder_prepare(&resync.decoder, schema);
	packet->stretches = stretches;
	struct stretch next = { 0, packet->size * 8, packet->offset, .sure_end = UINT64_MAX };
	do {
		vector_push(&stretches->list, next);
		resync.stretch = vector_last(&stretches->list);
	} while (find_next_stretch(&resync, problems, &next));
	const struct stretch *first = stretches->list.items;
	if (stretches->list.count == 1 && first->end == packet->size * 8 &&
	    first->sure_end == UINT64_MAX) {
		stretches->list.count = 0;
		packet->stretches = NULL;
	}
	TRY(walker_finish(&resync.walker));
	return read_buffer_take_error(&resync.input);
}
