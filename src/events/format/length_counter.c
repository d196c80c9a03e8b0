#include "format/length_counter.h"

#include <assert.h>

#include "base/cpu.h"

void length_counter_init(struct length_counter *counter, struct line_formats *formats,
			 uint32_t first_class, size_t class_count, int64_t origin)
{
	*counter = (struct length_counter){ formats,
					    first_class,
					    { origin, formats->stamp_style },
					    .class_counter_of =
						    xcalloc(class_count, sizeof(uint32_t)) };
	vector_push(&counter->class_counters, (struct class_counter){ 0 });
	totals_by_class_init(&counter->totals, class_count);
}

void length_counter_deinit(struct length_counter *counter)
{
	free(counter->class_counter_of);
	free(counter->class_counters.items);
	buffer_deinit(&counter->scratch);
	totals_by_class_deinit(&counter->totals);
}

/* Whatever is the same for all of a class's events in a packet is only multiplied here. */
struct totals_by_class *length_counter_read(struct length_counter *counter)
{
	/* What each line has: the packet's part, and a stamp. */
	uint64_t common[LAYOUT_COUNT];
	for (enum layout layout = 0; layout < LAYOUT_COUNT; layout++)
		common[layout] = counter->packet.shared + counter->packet.own[layout] +
				 stamp_fixed_length(layout, counter->has_clock) +
				 stamp_digits_length(&counter->digits, layout);
	for (; counter->class_counters.count > 1; counter->class_counters.count--) {
		const struct class_counter *class_counter = vector_last(&counter->class_counters);
		counter->class_counter_of[class_counter->class] = 0;
		/* A batch may have stopped at the event that made this counter. */
		if (!class_counter->count)
			continue;
		struct class_totals class_totals = { class_counter->class, class_counter->count };
		for (enum layout layout = 0; layout < LAYOUT_COUNT; layout++)
			class_totals.bytes[layout] =
				class_counter->count *
					(class_counter->program->fixed[layout] + common[layout]) +
				class_counter->lengths.shared + class_counter->lengths.own[layout];
		totals_by_class_add(&counter->totals, &class_totals);
	}
	counter->largest_weight = 0;
	return &counter->totals;
}

void length_counter_change_digits(struct length_counter *counter, int64_t time)
{
	struct stamp_digits next = counter->digits;
	stamp_digits_update(&next, time);
	if (next.count != counter->digits.count || next.txt_length != counter->digits.txt_length)
		length_counter_read(counter);
	counter->digits = next;
}

static const struct line_lengths *lengths_of(const struct length_counter *counter, uint32_t class)
{
	return line_formats_lengths(counter->formats, class);
}

void length_counter_start_packet(struct length_counter *counter, const struct event *event,
				 uint64_t weight)
{
	length_counter_read(counter);
	counter->packet_weight = weight;
	const struct length_program *program = &lengths_of(counter, event->class)->packet;
	counter->has_clock = event->time != TIME_NONE;
	counter->packet.shared = 0;
	memcpy(counter->packet.own, program->fixed, sizeof(counter->packet.own));
	length_program_run(program, source_of_slots(event->packet_slots), &counter->packet,
			   &counter->scratch);
}

uint32_t length_counter_add_class_counter(struct length_counter *counter, uint32_t class)
{
	const struct line_lengths *programs = lengths_of(counter, class);
	vector_reserve(&counter->class_counters, 1);
	struct class_counter *class_counter =
		&counter->class_counters.items[counter->class_counters.count];
	memset(class_counter, 0, offsetof(struct class_counter, waiting));
	class_counter->program = &programs->event;
	class_counter->weight =
		counter->formats->catalog->classes[class].weight + counter->packet_weight;
	class_counter->class = class - counter->first_class;
	counter->largest_weight = MAX(counter->largest_weight, class_counter->weight);
	return counter->class_counter_of[class_counter->class] =
		       (uint32_t)counter->class_counters.count++;
}

/* What the events of a batch have in common, and what they add up to. */
struct batch_sums {
	uint64_t most_each; /* the largest weight that an event may have */
	uint64_t weight;
};

static ALWAYS_INLINE void count_events(struct class_counter *class_counter, uint64_t count,
				       struct batch_sums *sums)
{
	class_counter->count += count;
	sums->weight += count * class_counter->weight;
}

static ALWAYS_INLINE void measure_waiting_inline(struct length_counter *counter,
						 struct class_counter *class_counter,
						 struct batch_sums *sums)
{
	count_events(class_counter, class_counter->waiting_count, sums);
	length_program_run_many(class_counter->program, class_counter->waiting,
				class_counter->waiting_count, &class_counter->lengths,
				&counter->scratch);
	class_counter->waiting_count = 0;
}

FOR_EACH_CPU_VOID(measure_waiting,
		  (struct length_counter * counter, struct class_counter *class_counter,
		   struct batch_sums *sums),
		  (counter, class_counter, sums))

static ALWAYS_INLINE void measure_decoded_inline(struct length_counter *counter,
						 struct class_counter *class_counter,
						 const struct value *slots)
{
	length_program_run(class_counter->program, source_of_slots(slots), &class_counter->lengths,
			   &counter->scratch);
}

FOR_EACH_CPU_VOID(measure_decoded,
		  (struct length_counter * counter, struct class_counter *class_counter,
		   const struct value *slots),
		  (counter, class_counter, slots))

/*
 * Queues plain bodies by class and measures the rest. Stops at an event whose weight is too
 * large.
 */
static const struct event_ref *sort_by_class(struct length_counter *counter, struct batch batch,
					     struct batch_sums *sums)
{
	const uint32_t *class_counter_of = counter->class_counter_of,
		       first_class = counter->first_class;
	const struct event_ref *ref = batch.first;
	for (; ref != batch.end; ref++) {
		uint32_t index = class_counter_of[ref->class - first_class];
		if (unlikely(!index)) {
			index = length_counter_add_class_counter(counter, ref->class);
			if (counter->largest_weight > sums->most_each)
				break;
		}
		struct class_counter *class_counter = &counter->class_counters.items[index];
		if (likely(ref->bytes)) {
			class_counter->waiting[class_counter->waiting_count++] = ref->bytes;
			if (unlikely(class_counter->waiting_count == MOST_WAITING))
				measure_waiting(counter, class_counter, sums);
		} else if (class_counter->weight + ref->weight <= sums->most_each) {
			sums->weight += ref->weight;
			count_events(class_counter, 1, sums);
			measure_decoded(counter, class_counter, batch.slots + ref->slot);
		} else {
			break;
		}
	}
	return ref;
}

const struct event_ref *length_counter_add_batch(struct length_counter *counter, struct batch batch,
						 uint64_t *weight, uint64_t limit)
{
	/* With fewer events than classes, too few would be measured together. */
	if (batch_size(batch) < counter->class_counters.count || *weight >= limit)
		return batch.first;
	const struct stamp_digits *digits = &counter->digits;
	if (!stamp_digits_cover(digits, batch.first->time))
		length_counter_change_digits(counter, batch.first->time);
	batch = batch_through_time(batch, (int64_t)(digits->start + digits->duration - 1));
	assert(batch_size(batch));
	struct batch_sums sums = { .most_each = (limit - *weight - 1) / batch_size(batch) };
	if (counter->largest_weight > sums.most_each)
		return batch.first;
	const struct event_ref *end = sort_by_class(counter, batch, &sums);
	vector_for_each(class_counter, &counter->class_counters) {
		if (class_counter->waiting_count)
			measure_waiting(counter, class_counter, &sums);
	}
	*weight += sums.weight;
	return end;
}
