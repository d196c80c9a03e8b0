/*
 * A damaged timestamp that is not between its neighbours' adds one wrap, so that the steps to it
 * and from it come to more than the timestamp's range. Such an event is a suspect. Two long pauses
 * in a row make one too, so suspects are blamed only for as many wraps as a later whole time has no
 * room for, and only if no other suspects would explain that nearly as well.
 */
#include "trace/walker_private.h"
#include "trace/walker_stamps.h"

struct suspect {
	uint64_t bit;
	uint64_t step; /* from the event before it to the one after, were it left out */
};

/* The events since the last whole timestamp. */
struct narrow_run {
	uint64_t mask; /* of the last; 0 if there is none */
	uint64_t bit, before, clock; /* likewise: where it is, and the clock before and after it */
	bool follows_suspect; /* the last in @suspects */
	VECTOR(struct suspect) suspects;
};

DEFINE_VECTOR_DEINIT(narrow_run, suspects);

static void start_packet(struct walker *whole, const struct walker *walker)
{
	uint32_t packet = walker->resume.at.packet;
	whole->skips_values = whole->takes_suspects = true;
	walker_start(whole, &walker->list, &(struct resume_point){ { packet }, .trusted = true },
		     (struct stream_pos){ packet + 1 });
}

/* The clock value that the packet's events cannot be after, or UINT64_MAX. */
static uint64_t latest_clock(const struct walker *walker)
{
	int64_t time = walker_latest_time(walker);
	if (time >= TIME_LAST)
		return UINT64_MAX;
	wide_int cycles = clock_class_cycles(walker->head.code->class->clock, time);
	return (uint64_t)MIN(MAX(cycles, 0), UINT64_MAX);
}

/* The clock would go on to @next, by a timestamp like the run's last. */
static void judge_last(struct narrow_run *run, uint64_t next)
{
	struct suspect own = { run->bit, (next - run->before) & run->mask };
	bool follows_suspect = run->follows_suspect;
	run->follows_suspect = false;
	if (!stamp_is_suspect(run->mask, run->before, run->clock, next))
		return;
	/* One long step makes suspects of the events at both its ends. */
	if (!follows_suspect)
		vector_push(&run->suspects, own);
	else if (own.step < vector_last(&run->suspects)->step)
		*vector_last(&run->suspects) = own;
	run->follows_suspect = !follows_suspect;
}

static int compare_steps(const void *left, const void *right)
{
	const struct suspect *a = left, *b = right;
	return a->step != b->step ? COMPARE(a->step, b->step) : COMPARE(a->bit, b->bit);
}

static void blame(struct narrow_run *run, uint64_t latest, struct packet_wraps *wraps)
{
	if (!run->mask || run->clock <= latest || run->clock - latest <= run->mask / SLIGHT_STEP)
		return;
	/* If only the last is too late, it may be the damaged one itself. */
	if (run->before <= latest)
		judge_last(run, clock_advance(run->clock, latest, run->mask));
	uint64_t surplus = (run->clock - latest - 1) / (run->mask + 1) + 1;
	vector_sort(&run->suspects, compare_steps);
	const struct suspect *suspects = run->suspects.items;
	if (surplus > MIN(run->suspects.count, ARRAY_SIZE(wraps->damaged) - wraps->damaged_count) ||
	    (surplus < run->suspects.count &&
	     suspects[surplus].step / UNLIKE <= suspects[surplus - 1].step))
		return;
	for (size_t i = 0; i < surplus; i++)
		wraps->damaged[wraps->damaged_count++] = suspects[i].bit;
}

/* Leaves @decoder after the header of the walker's event. Returns its timestamp's mask, or 0. */
static uint64_t read_header(const struct walker *whole, struct decoder *decoder)
{
	decoder->origin = whole->decoder.origin;
	decoder->bit = whole->resume.at.bit;
	decoder->end = whole->event_end;
	decoder->clock = whole->resume.clock;
	decoder->any_byte_order = true;
	return header_skip_stamp(decoder, whole->head.code);
}

static void find_damaged(struct walker *whole, struct packet_wraps *wraps)
{
	AUTO(narrow_run) run = { 0 };
	struct decoder decoder = { 0 };
	decoder_prepare(&decoder, whole->list.schema);
	while (walker_next(whole)) {
		uint64_t mask = read_header(whole, &decoder), before = whole->resume.clock;
		run.clock = before; /* which has no wrap, if the last was only out of order */
		if (mask == UINT64_MAX) {
			blame(&run, decoder.clock, wraps);
			run.suspects.count = 0;
			run = (struct narrow_run){ .suspects = run.suspects };
			continue;
		}
		if (mask == run.mask &&
		    whole->event.time == time_of(whole->packet.class->clock, decoder.clock))
			judge_last(&run, decoder.clock);
		else
			run.follows_suspect = false;
		run.mask = mask;
		run.bit = whole->resume.at.bit;
		run.before = before;
	}
	run.clock = whole->decoder.clock;
	blame(&run, latest_clock(whole), wraps);
	free(decoder.registers);
}

/* Takes every fall of a narrow timestamp for a wrap. Returns whether a whole one falls. */
static bool find_last_clock(struct walker *whole, struct packet_wraps *wraps)
{
	bool falls = false;
	uint64_t clock = 0;
	while (walker_next(whole)) {
		/* No event of a batch falls. */
		falls |= whole->resume.clock < clock;
		walker_pass(whole, walker_batch(whole).end);
		clock = whole->resume.clock;
	}
	wraps->last_clock = whole->decoder.clock;
	return falls || wraps->last_clock < clock;
}

static struct error *judge_packet(const struct walker *walker, struct packet_wraps *ret)
{
	AUTO(walker) whole;
	walker_init(&whole);
	whole.believes_stamps = true;
	start_packet(&whole, walker);
	bool falls = find_last_clock(&whole, ret);
	TRY(walker_finish(&whole));
	ret->is_known = true;
	ret->is_sound = !falls && ret->last_clock <= latest_clock(walker);
	if (ret->is_sound || walker->packet.stretches)
		return NULL;
	/* What the events around it show to be damaged is no longer a suspect. */
	whole.believes_stamps = false;
	start_packet(&whole, walker);
	whole.wraps = *ret;
	find_damaged(&whole, ret);
	return walker_finish(&whole);
}

static bool know_wraps(struct walker *walker)
{
	uint32_t packet = walker->resume.at.packet;
	struct packet_wraps *wraps = &walker->wraps;
	if (wraps->is_known || walker->input.error)
		return wraps->is_known;
	if (!packet_list_recall_wraps(&walker->list, packet, wraps)) {
		if ((walker->input.error = judge_packet(walker, wraps))) {
			*wraps = (struct packet_wraps){ 0 };
			return false;
		}
		packet_list_keep_wraps(&walker->list, packet, wraps);
	}
	walker_limit_steps(walker);
	return true;
}

bool walker_confirms_wrap(struct walker *walker, uint64_t clock, uint64_t slack)
{
	if (walker->has_range ? walker_is_past_end(walker, clock - MIN(clock, slack))
			      : walker_latest_time(walker) == INT64_MAX)
		return false;
	return know_wraps(walker) && walker_wraps_fit(walker, slack);
}

bool walker_adds_wrap(struct walker *walker, uint64_t bit)
{
	for (size_t i = 0; know_wraps(walker) && i < walker->wraps.damaged_count; i++) {
		if (walker->wraps.damaged[i] == bit)
			return true;
	}
	return false;
}
