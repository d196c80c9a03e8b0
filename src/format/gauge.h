/*
 * Measures a class in every layout at once.
 *
 * A gauge is made by laying a class's templates side by side. Their literals add up to constants.
 * Where all of them do the same with a slot, one probe serves all: most digits and strings are
 * equally long everywhere. Any other step is measured by rendering it, so a new kind of step is
 * right before it is fast.
 */
#ifndef CTFFS_FORMAT_GAUGE_H
#define CTFFS_FORMAT_GAUGE_H

#include "format/layout.h"
#include "format/number.h"
#include "format/plain.h"
#include "format/template.h"

/* A length in layout L is shared + own[L]. */
struct lengths {
	uint64_t shared;
	uint64_t own[LAYOUT_COUNT];
};

struct number_probe {
	struct load field;
	uint64_t unshifted_below; /* see load_unshifted_below() */
	uint64_t sign;
	uint64_t hex_mask; /* if text shows it in hex */
};

struct gauge {
	/* Integers are so common that they have loops of their own: decimal ones, then hex. */
	const struct number_probe *numbers, *hex_numbers, *numbers_end;
	const struct probe *probes, *probes_end;
	uint64_t fixed[LAYOUT_COUNT];
};

enum probe_kind {
	PROBE_STRING,
	PROBE_FLOAT,
	PROBE_LABELS,
	PROBE_ARRAY,
	PROBE_CHOICE,
	PROBE_RENDER,
};

struct probe {
	enum probe_kind kind;
	struct load field;
	const struct gauge *parts;
	const struct step *steps[LAYOUT_COUNT]; /* PROBE_RENDER may lack some */
};

/* The templates must outlive the gauge. */
struct gauge gauge_compile(struct arena *arena, const struct template templates[LAYOUT_COUNT]);

/* For the functions below. */
void probe_run(const struct probe *probe, const struct datum *datum, struct lengths *sum,
	       struct buffer *scratch);

static ALWAYS_INLINE uint64_t measure_decimal(const struct number_probe *number,
					      struct supply supply)
{
	if (supply.direct) {
		uint64_t word = extract_unshifted(&number->field.extractor, supply.bytes);
		if (likely(word < number->unshifted_below))
			return decimal_length(word);
	}
	return signed_length(supply_number(supply, &number->field), number->sign);
}

/* Like measure_decimal(), these return the length that all layouts share; any rest goes to @sum. */

static ALWAYS_INLINE uint64_t measure_hex(const struct number_probe *number, struct supply supply,
					  struct lengths *sum)
{
	uint64_t value = supply_number(supply, &number->field);
	uint64_t length = signed_length(value, number->sign);
	sum->own[LAYOUT_TXT] += hex_length(value & number->hex_mask) - length;
	return length;
}

static ALWAYS_INLINE uint64_t measure_other(const struct probe *probe, struct supply supply,
					    struct lengths *sum, struct buffer *scratch)
{
	struct value value = supply_slice(supply, &probe->field);
	size_t length;
	if (probe->kind == PROBE_STRING &&
	    string_is_plain(value_bytes(&value), value.size, &length) &&
	    likely(length && !starts_formula(*value_bytes(&value))))
		return length;
	struct datum datum = supply_datum(supply, &probe->field);
	probe_run(probe, &datum, sum, scratch);
	return 0;
}

/* Adds the lengths of the values to @sum; gauge->fixed is left to the caller. */
static ALWAYS_INLINE void gauge_run(const struct gauge *gauge, struct supply supply,
				    struct lengths *sum, struct buffer *scratch)
{
	uint64_t shared = 0;
	const struct number_probe *number = gauge->numbers;
	for (; number != gauge->hex_numbers; number++)
		shared += measure_decimal(number, supply);
	for (; number != gauge->numbers_end; number++)
		shared += measure_hex(number, supply, sum);
	for (const struct probe *probe = gauge->probes; probe != gauge->probes_end; probe++)
		shared += measure_other(probe, supply, sum, scratch);
	sum->shared += shared;
}

static ALWAYS_INLINE void gauge_run_event(const struct gauge *gauge, const struct event *event,
					  struct lengths *sum, struct buffer *scratch)
{
	if (likely(event->bytes))
		gauge_run(gauge, supply_of_bytes(event->bytes), sum, scratch);
	else
		gauge_run(gauge, supply_of_slots(event->slots), sum, scratch);
}

/* For @count plain bodies, a field at a time: tight loops, and branches that keep going one way. */
static ALWAYS_INLINE void gauge_run_many(const struct gauge *gauge, const uint8_t *const *bodies,
					 size_t count, struct lengths *sum, struct buffer *scratch)
{
	uint64_t shared = 0;
	const struct number_probe *number = gauge->numbers;
	for (; number != gauge->hex_numbers; number++) {
#pragma GCC unroll 4
		for (size_t i = 0; i < count; i++)
			shared += measure_decimal(number, supply_of_bytes(bodies[i]));
	}
	for (; number != gauge->numbers_end; number++) {
		for (size_t i = 0; i < count; i++)
			shared += measure_hex(number, supply_of_bytes(bodies[i]), sum);
	}
	for (const struct probe *probe = gauge->probes; probe != gauge->probes_end; probe++) {
		for (size_t i = 0; i < count; i++)
			shared += measure_other(probe, supply_of_bytes(bodies[i]), sum, scratch);
	}
	sum->shared += shared;
}

#endif
