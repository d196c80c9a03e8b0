#include "parquet/thrift.h"

#include <assert.h>

#include "base/utf8.h"
#include "base/varint.h"

/* What half a byte holds: the step from one id to the next, or a list's length but for this one. */
#define MOST_IN_HEADER 15

static void put_header(struct thrift *thrift, unsigned int id, enum thrift_type type)
{
	if (id == THRIFT_BARE)
		return;
	unsigned int *last = &thrift->last_ids[thrift->depth];
	assert(id > *last && id - *last <= MOST_IN_HEADER);
	buffer_putc(thrift->out, (char)((id - *last) << 4 | type));
	*last = id;
}

void thrift_begin(struct thrift *thrift, unsigned int id)
{
	put_header(thrift, id, THRIFT_STRUCT);
	assert(thrift->depth + 1 < ARRAY_SIZE(thrift->last_ids));
	thrift->last_ids[++thrift->depth] = 0;
}

void thrift_end(struct thrift *thrift)
{
	assert(thrift->depth);
	buffer_putc(thrift->out, 0);
	thrift->depth--;
}

void thrift_list(struct thrift *thrift, unsigned int id, enum thrift_type type, size_t count)
{
	put_header(thrift, id, THRIFT_LIST);
	buffer_putc(thrift->out, (char)(MIN(count, MOST_IN_HEADER) << 4 | type));
	if (count >= MOST_IN_HEADER)
		varint_put(thrift->out, count);
}

void thrift_bool(struct thrift *thrift, unsigned int id, bool value)
{
	put_header(thrift, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void thrift_i8(struct thrift *thrift, unsigned int id, int8_t value)
{
	put_header(thrift, id, THRIFT_I8);
	buffer_putc(thrift->out, (char)value);
}

void thrift_binary(struct thrift *thrift, unsigned int id, const void *data, size_t size)
{
	put_header(thrift, id, THRIFT_BINARY);
	varint_put_bytes(thrift->out, data, size);
}

/* Integers are zigzag-coded: the lowest bit is the sign. */

void thrift_i32(struct thrift *thrift, unsigned int id, uint64_t value)
{
	assert(value <= INT32_MAX);
	put_header(thrift, id, THRIFT_I32);
	varint_put(thrift->out, value << 1);
}

void thrift_i64(struct thrift *thrift, unsigned int id, uint64_t value)
{
	assert(value <= INT64_MAX);
	put_header(thrift, id, THRIFT_I64);
	varint_put(thrift->out, value << 1);
}

void thrift_string(struct thrift *thrift, unsigned int id, const char *text)
{
	AUTO_BUFFER repaired = { 0 };
	utf8_put_repaired(&repaired, (const uint8_t *)text, strlen(text));
	thrift_binary(thrift, id, repaired.data, repaired.length);
}
