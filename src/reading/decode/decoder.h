/*
 * Runs programs (decode/program.h) over the bytes of a packet. A length or selector is saved in a
 * numbered register when it is decoded, for the later fields that depend on it.
 *
 * Decoding and skipping must fail on exactly the same input: the index is made by decoding every
 * event, and reads later skip most of them.
 */
#ifndef CTFFS_DECODE_DECODER_H
#define CTFFS_DECODE_DECODER_H

#include "base/buffer.h"
#include "decode/program.h"
#include "decode/value.h"

enum fault {
	FAULT_NONE,
	FAULT_SHORT, /* see decoder.needed */
	FAULT_NO_OPTION,
	FAULT_ABSENT,
	FAULT_NEGATIVE_LENGTH,
	FAULT_VARINT_TOO_WIDE,
	FAULT_BYTE_ORDER,
	FAULT_UNEVEN_UNION,
	FAULT_TOO_HEAVY,
	FAULT_TOO_MANY_EMPTY,
};

/* The last field that was decoded with a given role. */
struct role_field {
	const struct field_class *class;
	struct value value;
	uint64_t bit;
};

/* The contents of a register. */
struct saved {
	uint64_t number;
	bool absent; /* the field is inside an optional that was not selected */
};

struct decoder {
	/*
	 * Positions count bits from the packet's start, as alignment does. Only part of the packet
	 * need be in memory, so @origin is the address its first byte would have. BUFFER_SLACK
	 * bytes past @end must be readable.
	 */
	uintptr_t origin;
	uint64_t bit, end;
	uint64_t clock;
	struct saved *registers;
	struct values *values;
	/* Counted against the limits on one event; the caller resets them. */
	uint64_t weight, empty_elements;
	/* The byte order may not change inside a byte, unless the last one is unknown. */
	bool last_big_endian, any_byte_order;

	uint16_t roles_seen;
	struct role_field roles[ROLE_COUNT];

	/* FAULT_SHORT sets the least @end that could do; other faults, the wrong value. */
	uint64_t needed;
	wide_int bad_value;
};

/* Decodes into a new outermost frame of @slot_count slots, after the values there are. */
enum fault decoder_append(struct decoder *decoder, const struct program *program,
			  uint32_t slot_count);

/* The same, but drops the earlier values first. */
static inline enum fault decoder_decode(struct decoder *decoder, const struct program *program,
					uint32_t slot_count)
{
	decoder->values->slots.count = 0;
	return decoder_append(decoder, program, slot_count);
}

/* Moves past the fields, reading only lengths, selectors and roles. */
enum fault decoder_skip(struct decoder *decoder, const struct program *program);

/* Appends what @fault, other than FAULT_SHORT, means. */
void decoder_describe(const struct decoder *decoder, enum fault fault, struct buffer *out);

static inline const uint8_t *decoder_byte(const struct decoder *decoder, uint64_t bit)
{
	return (const uint8_t *)(decoder->origin + bit / 8);
}

static inline uint64_t decoder_bit_of(const struct decoder *decoder, uintptr_t address)
{
	return (address - decoder->origin) * 8;
}

static inline bool decoder_saw(const struct decoder *decoder, enum role role)
{
	return decoder->roles_seen & ROLE_BIT(role);
}

static inline uint64_t decoder_role(const struct decoder *decoder, enum role role,
				    uint64_t otherwise)
{
	return decoder_saw(decoder, role) ? decoder->roles[role].value.number : otherwise;
}

/* A narrow timestamp replaces the clock's low bits, and carries once if they decrease. */
static inline uint64_t clock_advance(uint64_t clock, uint64_t stamp, uint64_t mask)
{
	return clock + ((stamp - clock) & mask);
}

/* A result of extract_unshifted() below this bound is the field's value. 0 if none is. */
static inline uint64_t load_unshifted_below(const struct load *load)
{
	if (load->needs_shift)
		return 0;
	return load->sign ? load->sign : UINT64_MAX;
}

/* These are for a simple run that starts at @start. */

static ALWAYS_INLINE uint64_t load_number(const struct load *load, const uint8_t *start)
{
	return (extract(&load->extractor, start) ^ load->sign) - load->sign;
}

static ALWAYS_INLINE struct value load_slice(const struct load *load, const uint8_t *start)
{
	return (struct value){ (uintptr_t)(start + load->extractor.byte), load->size };
}

static inline struct value load_value(const struct load *load, const uint8_t *start)
{
	return field_is_fixed(load->class) ? (struct value){ load_number(load, start) }
					   : load_slice(load, start);
}

static inline void field_run_load(const struct field_run *run, const uint8_t *start,
				  struct value *frame)
{
	const struct load *load = run->loads, *slices = run->slices, *end = run->end;
	for (; load != slices; load++)
		frame[load->slot].number = load_number(load, start);
	for (; load != end; load++)
		frame[load->slot] = load_slice(load, start);
}

#endif
