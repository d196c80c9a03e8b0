#include "convert/encoder.h"

#include "decode/decoder.h"

/* Holds 64 bits, at seven a byte. */
#define LONGEST_VARINT 10

struct source {
	const struct value *slots, *frame;
	const struct replacements *replacements; /* or NULL */
};

void encoder_seek(struct encoder *encoder, uint64_t bit, uint8_t partial)
{
	encoder->bytes.length = 0;
	encoder->drained = bit / 8;
	encoder->bit = bit;
	if (bit % 8)
		buffer_putc(&encoder->bytes, (char)partial);
}

/* Moves on by @bits, and returns the byte in which they start. New bytes are zeros. */
static uint8_t *advance(struct encoder *encoder, uint64_t bits)
{
	struct buffer *bytes = &encoder->bytes;
	size_t start = encoder->bit / 8 - encoder->drained;
	encoder->bit += bits;
	size_t end = MAX((encoder->bit + 7) / 8 - encoder->drained, bytes->length);
	memset(buffer_reserve(bytes, end - bytes->length), 0, end - bytes->length);
	bytes->length = end;
	return (uint8_t *)bytes->data + start;
}

void encoder_align(struct encoder *encoder, uint64_t alignment)
{
	uint64_t padding = align_up(encoder->bit, alignment) - encoder->bit;
	if (padding)
		advance(encoder, padding);
}

static void put_fixed(struct encoder *encoder, const struct field_class *class, uint64_t number)
{
	unsigned int offset = encoder->bit % 8;
	uint8_t *start = advance(encoder, class->bits);
	struct extractor place;
	if (!extractor_init(&place, class, offset)) {
		bits_write(class, start, offset, number);
		return;
	}
	uint64_t word, field = (number & place.mask) << place.shift;
	memcpy(&word, start, sizeof(word));
	word |= class->big_endian ? htobe64(field) : htole64(field);
	memcpy(start, &word, sizeof(word));
}

static void put_varint(struct encoder *encoder, const struct field_class *class, struct value value)
{
	uint8_t *byte = advance(encoder, value.size * 8);
	wide_int rest = widen(value.number, class->is_signed);
	for (uint64_t i = 0; i < value.size; i++, rest >>= 7)
		byte[i] = (uint8_t)((rest & 0x7f) | (i + 1 < value.size ? 0x80 : 0));
}

static struct value number_of(const struct field_class *class, struct source source)
{
	unsigned int roles = source.replacements ? class->roles & source.replacements->roles : 0;
	if (!roles || class->saved_in)
		return source.frame[class->slot];
	return (struct value){ source.replacements->values[__builtin_ctz(roles)], LONGEST_VARINT };
}

static void put_number(struct encoder *encoder, const struct field_class *class, struct value value)
{
	uint64_t bits = class->bits;
	if (class->type == FIELD_VARINT) {
		bits = MIN(value.size * 7, 64);
		put_varint(encoder, class, value);
	} else {
		put_fixed(encoder, class, value.number);
	}
	if (class->roles & ROLE_BIT(ROLE_CLOCK))
		encoder->clock = clock_advance(encoder->clock, value.number, low_mask(bits));
}

static void put_bytes(struct encoder *encoder, const struct field_class *class, struct value value)
{
	size_t terminator = class->extent == EXTENT_TERMINATED ? class->unit : 0;
	memcpy(advance(encoder, (value.size + terminator) * 8), value_bytes(&value), value.size);
}

static void put(struct encoder *encoder, const struct field_class *class, struct source source);

static void put_members(struct encoder *encoder, const struct field_class *class,
			struct source source)
{
	uint64_t start = encoder->bit;
	if (class->is_union)
		source.replacements = NULL;
	for (size_t i = 0; i < class->member_count; i++) {
		/* One member of a union may have a value where another has padding. */
		if (class->is_union)
			encoder->bit = start;
		put(encoder, class->members[i].class, source);
	}
}

static void put_elements(struct encoder *encoder, const struct field_class *class,
			 struct source source)
{
	struct value array = source.frame[class->slot];
	for (uint64_t i = 0; i < array.size; i++) {
		source.frame = source.slots + array.number + i * class->element->slot_count;
		put(encoder, class->element, source);
	}
}

static void put(struct encoder *encoder, const struct field_class *class, struct source source)
{
	encoder_align(encoder, class->alignment);
	switch (class->type) {
	case FIELD_STRING:
	case FIELD_BLOB:
		put_bytes(encoder, class, source.frame[class->slot]);
		break;
	case FIELD_STRUCT:
		put_members(encoder, class, source);
		break;
	case FIELD_ARRAY:
		put_elements(encoder, class, source);
		break;
	case FIELD_OPTIONAL:
		if (source.frame[class->slot].number)
			put(encoder, class->element, source);
		break;
	case FIELD_VARIANT:
		put(encoder, class->members[source.frame[class->slot].number].class, source);
		break;
	default:
		put_number(encoder, class, number_of(class, source));
	}
}

void encoder_put(struct encoder *encoder, const struct field_class *scope,
		 const struct value *slots, const struct replacements *replacements)
{
	if (scope)
		put(encoder, scope, (struct source){ slots, slots, replacements });
}

void encoder_drain(struct encoder *encoder, struct buffer *out)
{
	size_t complete = encoder->bit / 8 - encoder->drained;
	if (out && complete)
		buffer_append(out, encoder->bytes.data, complete);
	encoder_seek(encoder, encoder->bit, encoder_partial(encoder));
}
