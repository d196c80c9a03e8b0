#include "format/meter.h"

#include "base/cpu.h"

void meter_init(struct meter *meter, struct catalog *catalog, uint32_t first_class,
		size_t class_count, int64_t origin)
{
	*meter = (struct meter){
		catalog, first_class, { origin }, .dial_of = xcalloc(class_count, sizeof(uint32_t))
	};
	vector_push(&meter->dials, (struct dial){ 0 });
	tally_sheet_init(&meter->sheet, class_count);
}

void meter_deinit(struct meter *meter)
{
	free(meter->dial_of);
	free(meter->dials.items);
	buffer_deinit(&meter->scratch);
	tally_sheet_deinit(&meter->sheet);
}

/* Whatever is the same for all of a class's events in a packet is only multiplied here. */
struct tally_sheet *meter_read(struct meter *meter)
{
	/* What each line has: the packet's part, and a stamp without its digits. */
	uint64_t common[LAYOUT_COUNT];
	for (enum layout layout = 0; layout < LAYOUT_COUNT; layout++)
		common[layout] = meter->packet.shared + meter->packet.own[layout] +
				 stamp_fixed_length(layout, meter->has_clock);
	for (; meter->dials.count > 1; meter->dials.count--) {
		const struct dial *dial = vector_last(&meter->dials);
		meter->dial_of[dial->class] = 0;
		/* A batch may have stopped at the event that made this dial. */
		if (!dial->count)
			continue;
		struct tally tally = { dial->class, dial->count };
		for (enum layout layout = 0; layout < LAYOUT_COUNT; layout++)
			tally.bytes[layout] =
				dial->count * (dial->gauge->fixed[layout] + common[layout]) +
				dial->lengths.shared + dial->lengths.own[layout] +
				stamp_digits_shown(layout, dial->stamp_digits);
		tally_sheet_add(&meter->sheet, &tally);
	}
	meter->most_volume = 0;
	return &meter->sheet;
}

static const struct gauges *gauges_of(const struct meter *meter, uint32_t class)
{
	return catalog_gauges(meter->catalog, &meter->catalog->entries[class]);
}

void meter_start_packet(struct meter *meter, const struct event *event)
{
	meter_read(meter);
	const struct gauge *gauge = &gauges_of(meter, event->class)->packet;
	meter->has_clock = event->time != TIME_NONE;
	meter->packet.shared = 0;
	memcpy(meter->packet.own, gauge->fixed, sizeof(meter->packet.own));
	gauge_run(gauge, supply_of_slots(event->packet_slots), &meter->packet, &meter->scratch);
}

uint32_t meter_add_dial(struct meter *meter, uint32_t class)
{
	const struct gauges *gauges = gauges_of(meter, class);
	vector_reserve(&meter->dials, 1);
	struct dial *dial = &meter->dials.items[meter->dials.count];
	memset(dial, 0, offsetof(struct dial, waiting));
	dial->gauge = &gauges->event;
	dial->volume = gauges->volume + meter->packet.shared + meter->packet.own[LAYOUT_JSONL];
	dial->class = class - meter->first_class;
	meter->most_volume = MAX(meter->most_volume, dial->volume);
	return meter->dial_of[dial->class] = (uint32_t)meter->dials.count++;
}

/* What the events of a batch have in common, and what they add up to. */
struct intake {
	unsigned int digits; /* of each stamp */
	uint64_t allowance; /* the most volume that each may have */
	uint64_t volume;
};

static ALWAYS_INLINE void count_events(struct dial *dial, uint64_t count, struct intake *intake)
{
	dial->count += count;
	dial->stamp_digits += count * intake->digits;
	intake->volume += count * dial->volume;
}

static ALWAYS_INLINE void measure_waiting_inline(struct meter *meter, struct dial *dial,
						 struct intake *intake)
{
	count_events(dial, dial->waiting_count, intake);
	gauge_run_many(dial->gauge, dial->waiting, dial->waiting_count, &dial->lengths,
		       &meter->scratch);
	dial->waiting_count = 0;
}

FOR_EACH_CPU_VOID(measure_waiting, (struct meter * meter, struct dial *dial, struct intake *intake),
		  (meter, dial, intake))

static ALWAYS_INLINE void measure_decoded_inline(struct meter *meter, struct dial *dial,
						 const struct value *slots)
{
	gauge_run(dial->gauge, supply_of_slots(slots), &dial->lengths, &meter->scratch);
}

FOR_EACH_CPU_VOID(measure_decoded,
		  (struct meter * meter, struct dial *dial, const struct value *slots),
		  (meter, dial, slots))

/* Leaves plain bodies waiting at their dials. Returns the first spot that is past the allowance. */
static const struct spot *deal_spots(struct meter *meter, struct batch batch, struct intake *intake)
{
	const uint32_t *dial_of = meter->dial_of, first_class = meter->first_class;
	const struct spot *spot = batch.first;
	for (; spot != batch.end; spot++) {
		uint32_t index = dial_of[spot->class - first_class];
		if (unlikely(!index)) {
			index = meter_add_dial(meter, spot->class);
			if (meter->most_volume > intake->allowance)
				break;
		}
		struct dial *dial = &meter->dials.items[index];
		if (likely(spot->bytes)) {
			dial->waiting[dial->waiting_count++] = spot->bytes;
			if (unlikely(dial->waiting_count == MOST_WAITING))
				measure_waiting(meter, dial, intake);
		} else if (dial->volume + spot->weight <= intake->allowance) {
			intake->volume += spot->weight;
			count_events(dial, 1, intake);
			measure_decoded(meter, dial, batch.slots + spot->slot);
		} else {
			break;
		}
	}
	return spot;
}

const struct spot *meter_add_batch(struct meter *meter, struct batch batch, uint64_t *volume,
				   uint64_t limit)
{
	/* With fewer events than dials, too few would wait together. */
	if (batch_size(batch) < meter->dials.count || *volume >= limit)
		return batch.first;
	struct intake intake = { stamp_digits_of(&meter->digits, batch.first->time) };
	const struct stamp_digits *digits = &meter->digits;
	batch = batch_through_time(batch, (int64_t)(digits->start + digits->span - 1));
	intake.allowance = (limit - *volume - 1) / batch_size(batch);
	if (meter->most_volume > intake.allowance)
		return batch.first;
	const struct spot *end = deal_spots(meter, batch, &intake);
	vector_for_each(dial, &meter->dials) {
		if (dial->waiting_count)
			measure_waiting(meter, dial, &intake);
	}
	*volume += intake.volume;
	return end;
}
