/*
 * The walker's quick loop.
 *
 * It takes the events that have a header of a known form, a time that goes forward within its
 * packet's range, and no fault. At any other it stops, and the careful path reads that event from
 * its start.
 */
#include "trace/walker_quick.h"

#include <assert.h>

#include "base/cpu.h"
#include "trace/walker_stamps.h"

/* Enough for several events of each busy class of a kernel, within the first-level cache. */
#define MOST_REFS 512
/* A batch also ends once it holds this many values for each event that it has room for. */
#define SLOTS_PER_REF 4
/* Ids above are not remembered, and are looked up for each event. */
#define MOST_BODIES 4096

/* No buffer is this long, so a body of this size fails the bounds check that is made anyway. */
#define UNKNOWN_BYTES UINT32_MAX
#define UNWANTED UINT32_MAX

/* How the loop gets past an event of some id. */
struct plain_body {
	uint32_t bytes; /* UNKNOWN_BYTES unless it is plain and needs no padding */
	uint32_t class; /* in the catalog, or UNWANTED */
};

/* Where the loop is: between two events. An address need not be in the buffer until checked. */
struct quick_pos {
	uint64_t address;
	uint64_t clock, last_step;
};

/* An event's header, read. */
struct header_values {
	uint64_t selector, id;
	uint64_t body; /* its address */
	uint64_t clock;
	bool is_wide; /* its timestamp is whole */
};

/* What a copy of the loop is compiled for. */
struct loop_variant {
	const struct header_layout *layout;
	bool big_endian, padded;
	bool has_wide_form; /* known to; see walker_has_wide_form() */
};

/* A walker that is told to read little at a time may be one of thousands, so it keeps little. */
static size_t within_budget(const struct walker *walker, size_t most)
{
	return MAX(most * MIN(walker->read_size, DEFAULT_READ_SIZE) / DEFAULT_READ_SIZE, most / 32);
}

static ALWAYS_INLINE const uint8_t *at_address(uint64_t address)
{
	return (const uint8_t *)(uintptr_t)address;
}

static ALWAYS_INLINE bool read_form(const struct walker *walker, const struct header_form *form,
				    struct quick_pos pos, struct loop_variant variant,
				    struct header_values *ret)
{
	const uint8_t *bytes = at_address(pos.address);
	uint64_t stamp = extract_ordered(&form->stamp, bytes, variant.big_endian);
	uint64_t elapsed = (stamp - pos.clock) & form->stamp.mask;
	ret->is_wide = form->stamp.mask == UINT64_MAX;
	/* A stamp of 0 may be blank space, not an event. */
	if (unlikely(elapsed > walker->last_cycle - pos.clock) ||
	    (unlikely(walker_step_is_long(walker, elapsed, pos.last_step)) && !ret->is_wide) ||
	    (unlikely(!stamp) && form->stamp.mask) ||
	    (variant.padded && (pos.address - walker->decoder.origin) & (form->alignment - 1)))
		return false;
	ret->id = extract_ordered(&form->id, bytes, variant.big_endian);
	ret->body = pos.address + form->bytes;
	ret->clock = pos.clock + elapsed;
	return true;
}

/* Alignment counts from the packet's start. */
static ALWAYS_INLINE uint64_t pad(const struct walker *walker, uint64_t address, uint64_t alignment)
{
	return address + ((walker->decoder.origin - address) & (alignment - 1));
}

static ALWAYS_INLINE bool read_header(const struct walker *walker, struct quick_pos pos,
				      struct loop_variant variant, struct header_values *ret)
{
	if (variant.padded)
		pos.address = pad(walker, pos.address, walker->head.code->quick.alignment);
	ret->selector = extract_ordered(&variant.layout->selector, at_address(pos.address),
					variant.big_endian);
	/* A branch for each form: choosing one by arithmetic would lengthen the wait for the id. */
	const struct header_form *forms = variant.layout->forms;
	if (ret->selector - forms[0].selector_low <= forms[0].selector_width)
		return read_form(walker, &forms[0], pos, variant, ret);
	if (ret->selector - forms[1].selector_low <= forms[1].selector_width)
		return read_form(walker, &forms[1], pos, variant, ret);
	return false;
}

/* Runs the body's program, and returns the address of its end; 0 if it is for the careful path. */
static uint64_t run_body(struct walker *walker, const struct event_code *code,
			 const struct header_values *header, bool wanted)
{
	struct decoder *decoder = &walker->decoder;
	if (walker->values.slots.count >=
	    walker->head.code->most_slots + SLOTS_PER_REF * walker->ref_room)
		return 0;
	decoder->registers[walker->head.code->quick.selector_register] =
		(struct saved){ header->selector };
	decoder->bit = decoder_bit_of(decoder, header->body);
	decoder->clock = header->clock;
	if (walker_decode_body(walker, code, wanted) || decoder->bit % 8 ||
	    decoder->clock != header->clock)
		return 0;
	return (uintptr_t)decoder_byte(decoder, decoder->bit);
}

static void learn_plain(struct walker *walker, uint64_t id, const struct op *plain, uint32_t class)
{
	if (id >= walker->bodies.count)
		return;
	/* An event of no bytes is an error, which stepping over it would hide. */
	bool flat = plain->alignment <= 8 &&
		    (plain->run.bits || walker->head.code->event_header.least_bits);
	walker->bodies.items[id] =
		(struct plain_body){ flat ? (uint32_t)(plain->run.bits / 8) : UNKNOWN_BYTES,
				     class };
	walker->bodies.ops[id] = plain;
}

/* Says in @ref where the body is, and returns the address of its end. */
static ALWAYS_INLINE uint64_t find_plain_body(const struct walker *walker, const struct op *plain,
					      uint64_t address, struct event_ref *ref)
{
	uint64_t start = pad(walker, address, (plain->alignment + UINT64_C(7)) / 8);
	ref->bytes = at_address(start);
	ref->run = &plain->run;
	return start + plain->run.bits / 8;
}

/*
 * For any body. Fills in what @ref says of it, with UNWANTED as the class of one that is not
 * wanted. Returns the address of its end; 0 if it is for the careful path.
 */
static NOINLINE uint64_t find_body(struct walker *walker, const struct header_values *header,
				   struct event_ref *ref)
{
	const struct stream_code *stream = walker->head.code;
	const struct event_code *code = stream_code_event(stream, header->id | stream->default_id);
	if (!code)
		return 0;
	ref->class = walker_wants(walker, code) ? walker->list.first_class + code->index : UNWANTED;
	if (code->plain) {
		learn_plain(walker, header->id, code->plain, ref->class);
		return find_plain_body(walker, code->plain, header->body, ref);
	}
	ref->bytes = NULL;
	ref->slot = (uint32_t)walker->values.slots.count;
	uint64_t end =
		run_body(walker, code, header,
			 ref->class != UNWANTED && header->clock >= walker->first_wanted_cycle);
	ref->weight = (uint32_t)walker->decoder.weight;
	return end;
}

/* find_body(), without the call if the body only needs padding. */
static ALWAYS_INLINE uint64_t find_padded_body(struct walker *walker, struct header_values header,
					       struct event_ref *ref)
{
	const struct plain_bodies *bodies = &walker->bodies;
	if (header.id >= bodies->count || !bodies->ops[header.id])
		return find_body(walker, &header, ref);
	ref->class = bodies->items[header.id].class;
	return find_plain_body(walker, bodies->ops[header.id], header.body, ref);
}

/*
 * Whether the events after the one with @header show that its @leap is no damage, by the first
 * tests that the careful path would make. False if it takes more to tell.
 */
static NOINLINE bool leap_is_pause(struct walker *walker, struct header_values header,
				   uint64_t leap, uint64_t limit, struct loop_variant variant)
{
	uint64_t before = header.clock - leap;
	for (int i = 0; i < MOST_DAMAGED; i++) {
		struct event_ref unused;
		size_t slots = walker->values.slots.count;
		struct quick_pos pos = { find_padded_body(walker, header, &unused), header.clock };
		walker->values.slots.count = slots;
		if (header.is_wide || !pos.address || pos.address >= limit ||
		    !read_header(walker, pos, variant, &header) ||
		    header.clock - before > walker->narrow_mask)
			return false;
		if (step_is_like(header.clock - pos.clock, leap, walker->narrow_mask))
			break;
	}
	return true;
}

/* Returns the end of the batch. */
static ALWAYS_INLINE struct event_ref *walk(struct walker *walker, struct quick_pos *where,
					    uint64_t limit, struct loop_variant variant)
{
	const struct plain_body *bodies = walker->bodies.items;
	struct quick_pos pos = *where;
	struct event_ref *ref = walker->refs, *full = ref + walker->ref_room;
	for (struct header_values header; read_header(walker, pos, variant, &header);) {
		struct quick_pos before = pos, after = { UINT64_MAX, header.clock };
		if (!variant.has_wide_form || !header.is_wide)
			after.last_step = header.clock - pos.clock;
		if (!variant.has_wide_form &&
		    unlikely(step_leaps(after.last_step, walker->slight_step, pos.last_step)) &&
		    !leap_is_pause(walker, header, after.last_step, limit, variant))
			break;
		if (likely(header.id < walker->bodies.count))
			after.address = header.body + bodies[header.id].bytes;
		if (likely(after.address < limit)) {
			pos = after;
			if (bodies[header.id].class == UNWANTED)
				continue;
			ref->class = bodies[header.id].class;
			ref->bytes = at_address(header.body);
			ref->run = &walker->bodies.ops[header.id]->run;
		} else {
			after.address = find_padded_body(walker, header, ref);
			if (after.address <= pos.address || after.address >= limit)
				break;
			pos = after;
			if (ref->class == UNWANTED)
				continue;
		}
		if (unlikely(pos.clock < walker->first_wanted_cycle))
			continue;
		ref->time = (int64_t)(walker->time_offset + pos.clock);
		ref->size = (uint32_t)(pos.address - before.address);
		ref->address = before.address;
		ref->clock = before.clock;
		if (++ref == full)
			break;
	}
	*where = pos;
	return ref;
}

static ALWAYS_INLINE struct event_ref *walk_any_inline(struct walker *walker, struct quick_pos *pos,
						       uint64_t limit)
{
	const struct quick_header *header = &walker->head.code->quick;
	switch (header->kind) {
	case HEADER_FEW_IDS:
		return walk(walker, pos, limit,
			    (struct loop_variant){ &few_ids_layout, .has_wide_form = true });
	case HEADER_MANY_IDS:
		return walk(walker, pos, limit,
			    (struct loop_variant){ &many_ids_layout, .has_wide_form = true });
	case HEADER_PACKED:
		return walk(walker, pos, limit, (struct loop_variant){ &header->layout });
	case HEADER_PADDED:
		return walk(walker, pos, limit,
			    (struct loop_variant){ &header->layout, .padded = true });
	default:
		return walk(walker, pos, limit,
			    (struct loop_variant){ &header->layout, .big_endian = true,
						   .padded = true });
	}
}

FOR_EACH_CPU(struct event_ref *, walk_any,
	     (struct walker * walker, struct quick_pos *pos, uint64_t limit), (walker, pos, limit))

/* Whether the event that ends at @pos may be a suspect, which the next header would show. */
static bool ends_in_suspect(const struct walker *walker, struct quick_pos pos)
{
	if (!walker->suspect_mask || pos.last_step <= walker->narrow_mask / SLIGHT_STEP)
		return false;
	struct decoder next = walker->decoder;
	next.bit = decoder_bit_of(&next, pos.address);
	next.clock = pos.clock;
	next.any_byte_order = true;
	uint64_t mask = header_skip_stamp(&next, walker->head.code);
	return !mask || (mask != UINT64_MAX && next.clock - pos.clock + pos.last_step > mask);
}

/* Finds a batch of events that end before @limit. */
static struct event_ref *find_batch(struct walker *walker, uint64_t limit, struct quick_pos *ret)
{
	const struct decoder *decoder = &walker->decoder;
	const struct quick_pos first = { (uintptr_t)decoder_byte(decoder, decoder->bit),
					 decoder->clock, walker->last_step };
	for (;;) {
		/* The slots before are for event_slots(). */
		walker->values.slots.count = walker->head.code->most_slots;
		*ret = first;
		struct event_ref *end = walk_any(walker, ret, limit);
		if (ret->address == first.address || !ends_in_suspect(walker, *ret))
			return end;
		limit = ret->address;
	}
}

bool walker_walk_quickly(struct walker *walker)
{
	struct decoder *decoder = &walker->decoder;
	if (decoder->bit / 8 >= walker->quick_end)
		return false;
	assert(decoder->bit % 8 == 0 && walker->quick_end <= decoder->end / 8);
	size_t room = within_budget(walker, MOST_REFS);
	if (room > walker->ref_room) {
		walker->refs = xreallocarray(walker->refs, room, sizeof(struct event_ref));
		walker->ref_room = room;
	}
	uint64_t first = (uintptr_t)decoder_byte(decoder, decoder->bit);
	struct quick_pos pos;
	struct event_ref *end =
		find_batch(walker, first + walker->quick_end - decoder->bit / 8, &pos);
	const struct clock_class *clock = walker->head.code->class->clock;
	for (struct event_ref *ref = walker->refs; !walker->counts_ns && ref < end; ref++)
		ref->time = time_of(clock, (uint64_t)ref->time);
	if (pos.address != first)
		walker->key = time_of(clock, pos.clock);
	decoder->bit = decoder_bit_of(decoder, pos.address);
	decoder->clock = pos.clock;
	walker->last_step = pos.last_step;
	walker->next_ref = walker->refs;
	walker->refs_end = end;
	return end != walker->refs;
}

static void prepare_bodies(struct walker *walker)
{
	struct plain_bodies *bodies = &walker->bodies;
	const struct stream_code *stream = walker->head.code;
	size_t count = MIN(MAX(stream->dense_count, 1), within_budget(walker, MOST_BODIES));
	if (bodies->stream == stream && bodies->count >= count &&
	    bodies->wanted == walker->wanted && bodies->first_class == walker->list.first_class)
		return;
	*bodies = (struct plain_bodies){
		stream,
		walker->wanted,
		walker->list.first_class,
		count,
		xreallocarray(bodies->items, count, sizeof(struct plain_body)),
		xreallocarray(bodies->ops, count, sizeof(const struct op *))
	};
	for (size_t id = 0; id < count; id++) {
		bodies->items[id] = (struct plain_body){ UNKNOWN_BYTES, UNWANTED };
		bodies->ops[id] = NULL;
	}
}

/* The first clock value whose time is at least @time, or UINT64_MAX. @zero is the time at 0. */
static uint64_t first_cycle_at(const struct walker *walker, int64_t zero, wide_int time)
{
	const struct clock_class *clock = walker->head.code->class->clock;
	if (time <= zero)
		return 0;
	if (!clock)
		return UINT64_MAX;
	wide_int cycles =
		walker->counts_ns ? time - zero : clock_class_cycles(clock, (int64_t)time);
	return (uint64_t)MIN(cycles, UINT64_MAX);
}

void walker_prepare_quick(struct walker *walker)
{
	const struct clock_class *clock = walker->head.code->class->clock;
	int64_t zero = time_of(clock, 0);
	walker->counts_ns =
		!clock || (clock->frequency == NS_PER_S && !correction_drifts(&clock->correction));
	walker->time_offset = walker->counts_ns ? (uint64_t)zero : 0;
	prepare_bodies(walker);
	/* event_slots() loads a plain body's values without looking for room. */
	walker->values.slots.count = 0;
	vector_reserve(&walker->values.slots, walker->head.code->most_slots + 1);
	walker->wanted_here = walker->wanted ? walker->wanted + walker->list.first_class : NULL;
	walker->first_wanted_cycle = first_cycle_at(walker, zero, walker->from_key);
	int64_t until = MIN(walker->has_range ? walker->head.end : INT64_MAX, TIME_LAST - 1);
	until = MIN(until, MIN(walker->max_key, walker->until_key));
	uint64_t first_late = first_cycle_at(walker, zero, (wide_int)until + 1);
	/* Without a clock, an event's time is TIME_NONE only at 0. */
	walker->last_cycle = clock && first_late ? first_late - 1 : 0;
	walker_limit_steps(walker);
}

void walker_resume_quick(struct walker *walker, int64_t time, uint64_t clock)
{
	const struct stream_code *stream = walker->head.code;
	const struct decoder *decoder = &walker->decoder;
	bool in_step =
		time == walker->key && clock == decoder->clock && clock <= walker->last_cycle &&
		(!walker->has_range || (time >= walker->head.begin && time <= walker->head.end)) &&
		time != TIME_FIRST;
	uint64_t bytes = decoder->end / 8;
	walker->quick_end = 0;
	if (in_step && stream->quick.form_count && decoder->bit % 8 == 0 &&
	    bytes >= stream->quick.longest)
		walker->quick_end =
			MIN(bytes - stream->quick.longest, MIN(walker->stop, walker->sure_end) / 8);
}
