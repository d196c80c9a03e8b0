#include "decode/bits.h"

#include <assert.h>

static uint64_t reverse(uint64_t value, unsigned int bits)
{
	uint64_t reversed = 0;
	for (unsigned int i = 0; i < bits; i++)
		reversed = reversed << 1 | (value >> i & 1);
	return reversed;
}

uint64_t bits_read(const struct field_class *class, const uint8_t *start, unsigned int offset)
{
	uint64_t value;
	memcpy(&value, start, sizeof(value));
	if (class->big_endian) {
		value = be64toh(value) << offset | start[8] >> (8 - offset);
		value >>= 64 - class->bits;
	} else {
		value = le64toh(value) >> offset | (uint64_t)start[8] << 1 << (63 - offset);
		value &= low_mask(class->bits);
	}
	if (class->bits_reversed)
		value = reverse(value, class->bits);
	return (value ^ sign_bit(class)) - sign_bit(class);
}

void bits_write(const struct field_class *class, uint8_t *start, unsigned int offset,
		uint64_t value)
{
	assert(field_is_fixed(class) && offset < 8);
	if (class->big_endian != class->bits_reversed)
		value = reverse(value, class->bits);
	for (unsigned int at = offset; at < offset + class->bits; at++, value >>= 1) {
		unsigned int bit = class->big_endian ? 0x80 >> at % 8 : 1 << at % 8;
		start[at / 8] = (uint8_t)(value & 1 ? start[at / 8] | bit : start[at / 8] & ~bit);
	}
}
