/* A packet is a mask of the words that are not as expected, and then by how much each is off. */
#include "trace/packet_code.h"

enum word {
	WORD_OFFSET,
	WORD_SIZE,
	WORD_CONTENT_BITS,
	WORD_BEGIN,
	WORD_END,
	WORD_FIRST_TIME,
	WORD_CLOCK,
	/* These seldom differ, so most masks are one byte. */
	WORD_MIN_KEY,
	WORD_SEQUENCE,
	WORD_DISCARDED,
	WORD_SOURCE,
	WORD_SHAPE,
	WORD_COUNT,
};

_Static_assert(WORD_COUNT == PACKET_CODE_WORDS, "a code holds every word");

/* Where the small members are in WORD_SHAPE. */
enum {
	SHAPE_HAS_EVENTS,
	SHAPE_PACKED,
	SHAPE_GAP_BEFORE,
	SHAPE_GAP_AFTER,
	SHAPE_DAMAGED_BEGIN,
	SHAPE_SEQUENCE_BITS,
	SHAPE_DISCARDED_BITS = SHAPE_SEQUENCE_BITS + 8,
	SHAPE_HEAD_SIZE = SHAPE_DISCARDED_BITS + 8,
};

/* The @words before @word are this packet's already; the others are the last one's. */
static ALWAYS_INLINE uint64_t expected(const uint64_t *words, enum word word)
{
	switch (word) {
	case WORD_OFFSET:
		return words[WORD_OFFSET] + words[WORD_SIZE];
	case WORD_BEGIN:
		return words[WORD_END];
	case WORD_END:
	case WORD_FIRST_TIME:
		return words[WORD_BEGIN];
	case WORD_MIN_KEY:
		return words[WORD_FIRST_TIME];
	case WORD_SEQUENCE:
		return words[WORD_SEQUENCE] + 1;
	default:
		return words[word];
	}
}

static uint64_t shape_of(const struct packet *packet)
{
	return (uint64_t)packet->has_events << SHAPE_HAS_EVENTS |
	       (uint64_t)packet->packed << SHAPE_PACKED |
	       (uint64_t)packet->gap_before << SHAPE_GAP_BEFORE |
	       (uint64_t)packet->gap_after << SHAPE_GAP_AFTER |
	       (uint64_t)packet->has_damaged_begin << SHAPE_DAMAGED_BEGIN |
	       (uint64_t)packet->sequence_bits << SHAPE_SEQUENCE_BITS |
	       (uint64_t)packet->discarded_bits << SHAPE_DISCARDED_BITS |
	       (uint64_t)packet->head_size << SHAPE_HEAD_SIZE;
}

void packet_code_put(struct packet_code *code, struct buffer *out, const struct packet *packet,
		     uint64_t source)
{
	const uint64_t words[WORD_COUNT] = {
		[WORD_OFFSET] = packet->offset,
		[WORD_SIZE] = packet->size,
		[WORD_CONTENT_BITS] = packet->content_bits,
		[WORD_BEGIN] = (uint64_t)packet->begin,
		[WORD_END] = (uint64_t)packet->end,
		[WORD_FIRST_TIME] = (uint64_t)packet->first_time,
		[WORD_CLOCK] = packet->clock,
		[WORD_MIN_KEY] = (uint64_t)packet->min_key,
		[WORD_SEQUENCE] = packet->sequence,
		[WORD_DISCARDED] = packet->discarded,
		[WORD_SOURCE] = source,
		[WORD_SHAPE] = shape_of(packet),
	};
	uint64_t guesses[WORD_COUNT], mask = 0;
#pragma GCC unroll 12
	for (enum word word = 0; word < WORD_COUNT; word++) {
		guesses[word] = expected(code->words, word);
		mask |= (uint64_t)(guesses[word] != words[word]) << word;
		code->words[word] = words[word];
	}
	varint_put(out, mask);
	for (; mask; mask &= mask - 1) {
		int word = __builtin_ctzll(mask);
		varint_put_change(out, (int64_t)guesses[word], (int64_t)words[word]);
	}
}

void packet_code_next(struct packet_code *restrict code, struct varint_reader *restrict in)
{
	uint64_t mask = varint_get(in);
#pragma GCC unroll 12
	for (enum word word = 0; word < WORD_COUNT; word++) {
		uint64_t guess = expected(code->words, word);
		code->words[word] =
			mask >> word & 1 ? (uint64_t)varint_get_change(in, (int64_t)guess) : guess;
	}
}

uint64_t packet_code_get(const struct packet_code *code, struct packet *ret)
{
	const uint64_t *words = code->words;
	ret->offset = words[WORD_OFFSET];
	ret->size = words[WORD_SIZE];
	ret->content_bits = words[WORD_CONTENT_BITS];
	ret->begin = (int64_t)words[WORD_BEGIN];
	ret->end = (int64_t)words[WORD_END];
	ret->first_time = (int64_t)words[WORD_FIRST_TIME];
	ret->clock = words[WORD_CLOCK];
	ret->min_key = (int64_t)words[WORD_MIN_KEY];
	ret->sequence = words[WORD_SEQUENCE];
	ret->discarded = words[WORD_DISCARDED];
	uint64_t shape = words[WORD_SHAPE];
	ret->has_events = shape >> SHAPE_HAS_EVENTS & 1;
	ret->packed = shape >> SHAPE_PACKED & 1;
	ret->gap_before = shape >> SHAPE_GAP_BEFORE & 1;
	ret->gap_after = shape >> SHAPE_GAP_AFTER & 1;
	ret->has_damaged_begin = shape >> SHAPE_DAMAGED_BEGIN & 1;
	ret->sequence_bits = (uint8_t)(shape >> SHAPE_SEQUENCE_BITS);
	ret->discarded_bits = (uint8_t)(shape >> SHAPE_DISCARDED_BITS);
	ret->head_size = (uint32_t)(shape >> SHAPE_HEAD_SIZE);
	return words[WORD_SOURCE];
}
