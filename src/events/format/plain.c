#include "format/plain.h"

#include <endian.h>

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* A borrow can flag bytes after the first match, never before it. */
static uint64_t bytes_below(uint64_t word, uint8_t limit)
{
	return (word - EACH_BYTE(limit)) & ~word;
}

static uint64_t bytes_equal(uint64_t word, uint8_t byte)
{
	return bytes_below(word ^ EACH_BYTE(byte), 1);
}

size_t plain_length_portable(const uint8_t *text, size_t size)
{
	for (size_t at = 0; at < size; at += 8) {
		uint64_t word;
		memcpy(&word, text + at, sizeof(word));
		word = le64toh(word);
		uint64_t found = word | bytes_below(word, ' ') | bytes_equal(word, 0x7f) |
				 bytes_equal(word, '"') | bytes_equal(word, '\'') |
				 bytes_equal(word, ',') | bytes_equal(word, '?') |
				 bytes_equal(word, '\\');
		found &= EACH_BYTE(0x80);
		if (found)
			return MIN(at + (size_t)__builtin_ctzll(found) / 8, size);
	}
	return size;
}

#ifdef HAVE_X86_64
#include <immintrin.h>

#define SPLAT(byte) \
	{ \
		(long long)EACH_BYTE(byte), (long long)EACH_BYTE(byte) \
	}

const struct special_vectors special_vectors = {
	SPLAT(1), SPLAT(' ' + 1), { SPLAT('"'), SPLAT('\''), SPLAT(','), SPLAT('?'), SPLAT('\\') }
};

typedef int8_t wide_bytes __attribute__((vector_size(32)));

static MODERN_CPU size_t plain_length_avx2(const uint8_t *text, size_t size)
{
	for (size_t at = 0; at < size; at += 32) {
		wide_bytes bytes;
		memcpy(&bytes, text + at, sizeof(bytes));
		wide_bytes special = (bytes < ' ') | (bytes == 0x7f) | (bytes == '"') |
				     (bytes == '\'') | (bytes == ',') | (bytes == '?') |
				     (bytes == '\\');
		unsigned int found = (unsigned int)_mm256_movemask_epi8((__m256i)special);
		if (found)
			return MIN(at + (size_t)__builtin_ctz(found), size);
	}
	return size;
}

size_t plain_length_long(const uint8_t *text, size_t size)
{
	return cpu_is_modern() ? plain_length_avx2(text, size) : plain_length_portable(text, size);
}
#endif
