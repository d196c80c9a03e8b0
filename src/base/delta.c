#include "base/delta.h"

#include <assert.h>

static uint32_t word_at(const void *value, size_t index)
{
	uint32_t word;
	memcpy(&word, (const char *)value + index * sizeof(word), sizeof(word));
	return word;
}

void delta_put(struct buffer *out, const void *before, const void *value, size_t size)
{
	assert(size % sizeof(uint32_t) == 0 && size <= DELTA_MOST_SIZE);
	uint64_t changed = 0;
	for (size_t i = 0; i < size / sizeof(uint32_t); i++)
		changed |= (uint64_t)(word_at(before, i) != word_at(value, i)) << i;
	varint_put(out, changed);
	for (; changed; changed &= changed - 1) {
		size_t i = (size_t)__builtin_ctzll(changed);
		varint_put_change(out, 0, (int32_t)(word_at(value, i) - word_at(before, i)));
	}
}

void delta_get(struct varint_reader *in, void *value, size_t size)
{
	unsigned int words = (unsigned int)(size / sizeof(uint32_t));
	uint64_t changed = varint_get(in) & low_mask(MAX(words, 1));
	for (; changed; changed &= changed - 1) {
		size_t i = (size_t)__builtin_ctzll(changed);
		uint32_t word = (uint32_t)varint_get_change(in, word_at(value, i));
		memcpy((char *)value + i * sizeof(word), &word, sizeof(word));
	}
}

/* Each word is expected to go on as it went from @before to @last, as ids that count up do. */
static void predict(uint32_t *ret, const char *before, const char *last, size_t size)
{
	for (size_t i = 0; i < size / sizeof(uint32_t); i++)
		ret[i] = 2 * word_at(last, i) - word_at(before, i);
}

void delta_put_items(struct buffer *out, const void *items, size_t count, size_t size)
{
	varint_put(out, count);
	uint32_t expected[DELTA_MOST_SIZE / sizeof(uint32_t)] = { 0 };
	for (const char *item = items, *before = item; count--; before = item, item += size) {
		delta_put(out, expected, item, size);
		predict(expected, before, item, size);
	}
}

void delta_get_items(struct varint_reader *in, void *items, size_t count, size_t size)
{
	uint32_t expected[DELTA_MOST_SIZE / sizeof(uint32_t)] = { 0 };
	for (char *item = items, *before = item; count--; before = item, item += size) {
		delta_get(in, expected, size);
		predict(expected, before, memcpy(item, expected, size), size);
	}
}
