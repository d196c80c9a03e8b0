#include "decode/decoder.h"

#include <assert.h>
#include <inttypes.h>

#include "base/limits.h"

/* Decoding and skipping inline the same code, with @keep (store the values) as a constant. */
static enum fault decode_ops(struct decoder *decoder, const struct program *program, size_t frame);
static enum fault skip_ops(struct decoder *decoder, const struct program *program);

static ALWAYS_INLINE enum fault run_part(struct decoder *decoder, const struct program *program,
					 size_t frame, bool keep)
{
	return keep ? decode_ops(decoder, program, frame) : skip_ops(decoder, program);
}

static ALWAYS_INLINE void store(struct decoder *decoder, size_t frame, const struct op *op,
				struct value value, bool keep)
{
	if (keep)
		decoder->values->slots.items[frame + op->class->slot] = value;
}

static enum fault fail(struct decoder *decoder, enum fault fault, wide_int bad_value)
{
	decoder->bad_value = bad_value;
	return fault;
}

/* Whether @count things of @bits each fit before the end. */
static ALWAYS_INLINE bool fits(struct decoder *decoder, uint64_t count, uint64_t bits)
{
	uint64_t end;
	if (__builtin_mul_overflow(count, bits, &end) ||
	    __builtin_add_overflow(end, decoder->bit, &end))
		end = UINT64_MAX;
	if (likely(end <= decoder->end))
		return true;
	decoder->needed = end;
	return false;
}

static void take_roles(struct decoder *decoder, const struct field_class *class, struct value value,
		       uint64_t bit)
{
	decoder->roles_seen |= class->roles;
	for (unsigned int roles = class->roles; roles; roles &= roles - 1)
		decoder->roles[__builtin_ctz(roles)] = (struct role_field){ class, value, bit };
	if (class->roles & ROLE_BIT(ROLE_CLOCK)) {
		/* A variable-length integer has seven bits a byte. */
		uint64_t bits = class->type == FIELD_VARINT ? MIN(value.size * 7, 64) : class->bits;
		decoder->clock = clock_advance(decoder->clock, value.number, low_mask(bits));
	}
}

static ALWAYS_INLINE void track(struct decoder *decoder, const struct field_class *class,
				struct value value, uint64_t bit)
{
	/* A field that is no length or selector goes to register 0, which saves a branch. */
	decoder->registers[class->saved_in] = (struct saved){ value.number };
	if (class->roles)
		take_roles(decoder, class, value, bit);
}

/* A run that starts inside a byte, or has a field that an extractor cannot take. */
static enum fault run_bit_by_bit(struct decoder *decoder, const struct field_run *run,
				 struct value *frame)
{
	for (const struct load *load = run->loads; load < run->end; load++) {
		const struct field_class *class = load->class;
		uint64_t bit = decoder->bit + load->offset;
		struct value value = { (uintptr_t)decoder_byte(decoder, bit), load->size };
		if (field_is_fixed(class)) {
			if (bit % 8 && class->big_endian != decoder->last_big_endian &&
			    !decoder->any_byte_order)
				return FAULT_BYTE_ORDER;
			decoder->any_byte_order = false;
			decoder->last_big_endian = class->big_endian;
			value.number = bits_read(class, decoder_byte(decoder, bit), bit % 8);
		}
		track(decoder, class, value, bit);
		if (frame)
			frame[load->slot] = value;
	}
	decoder->bit += run->bits;
	return FAULT_NONE;
}

static ALWAYS_INLINE enum fault do_run(struct decoder *decoder, const struct field_run *run,
				       size_t frame, bool keep)
{
	if (!fits(decoder, 1, run->bits))
		return FAULT_SHORT;
	struct value *slots = keep ? decoder->values->slots.items + frame : NULL;
	if (unlikely(!run->simple || decoder->bit % 8))
		return run_bit_by_bit(decoder, run, slots);
	const uint8_t *start = decoder_byte(decoder, decoder->bit);
	if (keep)
		field_run_load(run, start, slots);
	for (uint32_t i = 0; i < run->tracked_count; i++) {
		const struct load *load = run->tracked[i];
		track(decoder, load->class, load_value(load, start), decoder->bit + load->offset);
	}
	if (unlikely(run->bits % 8))
		decoder->last_big_endian = run->ends_big_endian;
	decoder->bit += run->bits;
	return FAULT_NONE;
}

static enum fault read_varint(struct decoder *decoder, const struct field_class *class,
			      struct value *ret)
{
	uint64_t start = decoder->bit, number = 0, shift = 0;
	uint8_t byte;
	do {
		if (!fits(decoder, 1, 8))
			return FAULT_SHORT;
		byte = *decoder_byte(decoder, decoder->bit);
		decoder->bit += 8;
		if (shift < 64)
			number |= (uint64_t)(byte & 0x7f) << shift;
		if (shift >= 63) {
			/* Bits past the 64th may only repeat the sign. */
			unsigned int kept = shift == 63;
			unsigned int filler = class->is_signed && number >> 63 ? 0x7f : 0;
			if ((byte & 0x7fu) >> kept != filler >> kept)
				return FAULT_VARINT_TOO_WIDE;
		}
		shift += 7;
	} while (byte & 0x80);
	if (class->is_signed && shift < 64 && byte & 0x40)
		number |= UINT64_MAX << shift;
	*ret = (struct value){ number, shift / 7 };
	track(decoder, class, *ret, start);
	return FAULT_NONE;
}

static const uint8_t *find_wide_nul(const uint8_t *text, size_t size, size_t unit)
{
	for (size_t at = 0; at + unit <= size; at += unit) {
		if (memcmp(text + at, "\0\0\0", unit) == 0)
			return text + at;
	}
	return NULL;
}

static ALWAYS_INLINE enum fault read_terminated(struct decoder *decoder, size_t unit,
						struct value *ret)
{
	if (!fits(decoder, 1, 8))
		return FAULT_SHORT;
	const uint8_t *text = decoder_byte(decoder, decoder->bit);
	size_t size = (decoder->end - decoder->bit) / 8;
	const uint8_t *nul =
		likely(unit == 1) ? memchr(text, 0, size) : find_wide_nul(text, size, unit);
	if (!nul) {
		decoder->needed = decoder->end + 1;
		return FAULT_SHORT;
	}
	*ret = (struct value){ (uintptr_t)text, (uint64_t)(nul - text) };
	decoder->bit += (ret->size + unit) * 8;
	return FAULT_NONE;
}

static bool lacks_location(const struct decoder *decoder, const struct field_class *class)
{
	return decoder->registers[class->located_in].absent;
}

static ALWAYS_INLINE enum fault read_length(struct decoder *decoder,
					    const struct field_class *class, uint64_t *ret)
{
	if (class->extent == EXTENT_STATIC) {
		*ret = class->length;
		return FAULT_NONE;
	}
	if (unlikely(lacks_location(decoder, class)))
		return FAULT_ABSENT;
	*ret = decoder->registers[class->located_in].number;
	if (unlikely(class->located_signed && (int64_t)*ret < 0))
		return fail(decoder, FAULT_NEGATIVE_LENGTH, (int64_t)*ret);
	return FAULT_NONE;
}

static ALWAYS_INLINE enum fault read_bytes(struct decoder *decoder, const struct field_class *class,
					   struct value *ret)
{
	enum fault fault = read_length(decoder, class, &ret->size);
	if (fault)
		return fault;
	if (!fits(decoder, ret->size, 8))
		return FAULT_SHORT;
	ret->number = (uintptr_t)decoder_byte(decoder, decoder->bit);
	decoder->bit += ret->size * 8;
	return FAULT_NONE;
}

static ALWAYS_INLINE enum fault do_array(struct decoder *decoder, const struct op *op, size_t frame,
					 bool keep)
{
	const struct field_class *element = op->class->element;
	uint64_t count;
	enum fault fault = read_length(decoder, op->class, &count);
	if (fault)
		return fault;
	if (count > LIMIT_EVENT_WEIGHT ||
	    (decoder->weight += count * element->weight) > LIMIT_EVENT_WEIGHT)
		return fail(decoder, FAULT_TOO_HEAVY, count);
	if (!fits(decoder, count, op->parts->least_bits))
		return FAULT_SHORT;
	if (unlikely(op->class->roles)) {
		struct value bytes = { (uintptr_t)decoder_byte(decoder, decoder->bit), count };
		take_roles(decoder, op->class, bytes, decoder->bit);
	}

	size_t slot = 0;
	if (keep) {
		slot = decoder->values->slots.count;
		vector_reserve(&decoder->values->slots, count * element->slot_count);
		decoder->values->slots.count += count * element->slot_count;
		store(decoder, frame, op,
		      (struct value){ slot - decoder->values->outermost, count }, keep);
	}
	/* Most arrays are of numbers with no padding between them, and were all checked at once. */
	const struct op *plain = program_plain_run(op->parts);
	uint64_t bits = plain ? plain->run.bits : 0;
	if (bits && ((bits | decoder->bit) & (MAX(plain->alignment, 8) - 1)) == 0) {
		for (uint64_t i = 0; keep && i < count; i++, slot += element->slot_count)
			field_run_load(&plain->run, decoder_byte(decoder, decoder->bit + i * bits),
				       decoder->values->slots.items + slot);
		decoder->bit += count * bits;
		return FAULT_NONE;
	}
	for (uint64_t i = 0; i < count; i++, slot += element->slot_count) {
		uint64_t before = decoder->bit;
		if ((fault = run_part(decoder, op->parts, slot, keep)))
			return fault;
		if (unlikely(decoder->bit == before) &&
		    ++decoder->empty_elements > LIMIT_EMPTY_ELEMENTS)
			return fail(decoder, FAULT_TOO_MANY_EMPTY, count);
	}
	return FAULT_NONE;
}

static wide_int read_selector(const struct decoder *decoder, const struct field_class *class)
{
	return widen(decoder->registers[class->located_in].number, class->located_signed);
}

static ALWAYS_INLINE enum fault do_optional(struct decoder *decoder, const struct op *op,
					    size_t frame, bool keep)
{
	const struct field_class *class = op->class;
	if (unlikely(lacks_location(decoder, class)))
		return FAULT_ABSENT;
	wide_int selector = read_selector(decoder, class);
	if (class->selected_by.count ? range_set_contains(&class->selected_by, selector)
				     : selector != 0) {
		store(decoder, frame, op, (struct value){ 1 }, keep);
		return run_part(decoder, op->parts, frame, keep);
	}
	/* Otherwise they would keep an earlier event's values, which a seek does not restore. */
	for (size_t i = 0; i < op->register_count; i++)
		decoder->registers[op->registers[i]].absent = true;
	/* Nested optionals become absent too, so a column checks only the innermost one. */
	if (keep)
		memset(decoder->values->slots.items + frame + class->slot, 0,
		       class->slot_count * sizeof(struct value));
	return FAULT_NONE;
}

static ALWAYS_INLINE enum fault do_variant(struct decoder *decoder, const struct op *op,
					   size_t frame, bool keep)
{
	if (unlikely(lacks_location(decoder, op->class)))
		return FAULT_ABSENT;
	wide_int selector = read_selector(decoder, op->class);
	size_t low = PARTITION_POINT(i, 0, op->choice_count, op->choices[i].range.high < selector);
	if (low == op->choice_count || op->choices[low].range.low > selector)
		return fail(decoder, FAULT_NO_OPTION, selector);
	uint32_t option = op->choices[low].option;
	store(decoder, frame, op, (struct value){ option }, keep);
	return run_part(decoder, &op->parts[option], frame, keep);
}

static enum fault do_union(struct decoder *decoder, const struct op *op, size_t frame, bool keep)
{
	uint64_t start = decoder->bit, end = start;
	for (size_t i = 0; i < op->class->member_count; i++) {
		decoder->bit = start;
		enum fault fault = run_part(decoder, &op->parts[i], frame, keep);
		if (fault)
			return fault;
		if (i && decoder->bit != end)
			return FAULT_UNEVEN_UNION;
		end = decoder->bit;
		/* Every member prints the same bytes again, so each counts towards the limit. */
		if (i && (decoder->weight += (end - start) / 8) > LIMIT_EVENT_WEIGHT)
			return fail(decoder, FAULT_TOO_HEAVY, (end - start) / 8);
	}
	return FAULT_NONE;
}

static ALWAYS_INLINE enum fault do_op(struct decoder *decoder, const struct op *op, size_t frame,
				      bool keep)
{
	decoder->bit = align_up(decoder->bit, op->alignment);
	struct value value;
	enum fault fault;
	switch (op->code) {
	case OP_RUN:
		return do_run(decoder, &op->run, frame, keep);
	case OP_VARINT:
		fault = read_varint(decoder, op->class, &value);
		break;
	case OP_TERMINATED_STRING:
		fault = read_terminated(decoder, op->class->unit, &value);
		break;
	case OP_BYTES:
		fault = read_bytes(decoder, op->class, &value);
		break;
	case OP_ARRAY:
		return do_array(decoder, op, frame, keep);
	case OP_OPTIONAL:
		return fits(decoder, 0, 0) ? do_optional(decoder, op, frame, keep) : FAULT_SHORT;
	case OP_VARIANT:
		return do_variant(decoder, op, frame, keep);
	default:
		return fits(decoder, 0, 0) ? do_union(decoder, op, frame, keep) : FAULT_SHORT;
	}
	if (!fault)
		store(decoder, frame, op, value, keep);
	return fault;
}

static ALWAYS_INLINE enum fault do_ops(struct decoder *decoder, const struct program *program,
				       size_t frame, bool keep)
{
	for (const struct op *op = program->ops, *end = op + program->count; op < end; op++) {
		enum fault fault = do_op(decoder, op, frame, keep);
		if (unlikely(fault))
			return fault;
	}
	return FAULT_NONE;
}

static enum fault decode_ops(struct decoder *decoder, const struct program *program, size_t frame)
{
	return do_ops(decoder, program, frame, true);
}

static enum fault skip_ops(struct decoder *decoder, const struct program *program)
{
	return do_ops(decoder, program, 0, false);
}

enum fault decoder_append(struct decoder *decoder, const struct program *program,
			  uint32_t slot_count)
{
	struct values *values = decoder->values;
	values->outermost = values->slots.count;
	vector_reserve(&values->slots, slot_count + 1);
	values->slots.count += slot_count;
	return decode_ops(decoder, program, values->outermost);
}

enum fault decoder_skip(struct decoder *decoder, const struct program *program)
{
	return skip_ops(decoder, program);
}

void decoder_describe(const struct decoder *decoder, enum fault fault, struct buffer *out)
{
	static const struct {
		const char *before, *after; /* the bad_value goes between */
	} texts[] = {
		[FAULT_NO_OPTION] = { "a variant has no option for selector ", "" },
		[FAULT_ABSENT] = { "a length or selector is in an optional field that is absent" },
		[FAULT_NEGATIVE_LENGTH] = { "a length is ", "" },
		[FAULT_VARINT_TOO_WIDE] = { "a variable-length integer is wider than 64 bits" },
		[FAULT_BYTE_ORDER] = { "the byte order changes inside a byte" },
		[FAULT_UNEVEN_UNION] = { "a union's members differ in length" },
		[FAULT_TOO_HEAVY] = { "", " elements take it past the limit on a line's length" },
		[FAULT_TOO_MANY_EMPTY] = { "an array of ", " is past the limit on empty elements" },
	};
	assert(fault < ARRAY_SIZE(texts) && texts[fault].before);
	buffer_puts(out, texts[fault].before);
	if (!texts[fault].after)
		return;
	bool negative = decoder->bad_value < 0;
	buffer_printf(out, "%s%" PRIu64 "%s", negative ? "-" : "",
		      (uint64_t)(negative ? -decoder->bad_value : decoder->bad_value),
		      texts[fault].after);
}
