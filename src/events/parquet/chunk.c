#include "parquet/chunk.h"

#include <assert.h>
#include <endian.h>

#include "parquet/thrift.h"

/* From parquet.thrift. */
enum page_type { PAGE_DATA = 0, PAGE_DICTIONARY = 2 };
enum { PAGE_TYPE = 1, PAGE_UNCOMPRESSED_SIZE, PAGE_COMPRESSED_SIZE };
enum { PAGE_DATA_HEADER = 5, PAGE_DICTIONARY_HEADER = 7 };
enum { HEADER_VALUES = 1, HEADER_ENCODING, HEADER_DEFINITIONS, HEADER_REPETITIONS };

/* Counts what is put, and appends it to @out if there is one. */
struct chunk_builder {
	struct buffer *out;
	uint64_t size;
	struct buffer pending; /* headers that are not yet counted */
};

static void put(struct chunk_builder *builder, const struct buffer *bytes)
{
	builder->size += bytes->length;
	if (builder->out)
		buffer_append(builder->out, bytes->data, bytes->length);
}

static void put_pending(struct chunk_builder *builder)
{
	put(builder, &builder->pending);
	builder->pending.length = 0;
}

/* Returns its offset. */
static uint64_t leave_room(struct chunk_builder *builder, uint64_t size, bool zeroed)
{
	put_pending(builder);
	if (builder->out) {
		memset(buffer_reserve(builder->out, size), 0, zeroed ? size : 0);
		builder->out->length += size;
	}
	builder->size += size;
	return builder->size - size;
}

/* A bit-packed run holds groups of eight numbers, after a varint that counts them. */

static uint64_t run_groups(uint64_t count)
{
	return (count + 7) / 8;
}

static uint64_t run_header(uint64_t count)
{
	return run_groups(count) << 1 | 1;
}

static uint64_t run_size(uint64_t count, unsigned int bits)
{
	uint64_t size = run_groups(count) * bits;
	for (uint64_t header = run_header(count); header; header >>= 7)
		size++;
	return size;
}

static uint64_t leave_run(struct chunk_builder *builder, uint64_t count, unsigned int bits)
{
	varint_put(&builder->pending, run_header(count));
	return leave_room(builder, run_groups(count) * bits, true);
}

static uint64_t levels_size(uint64_t count, unsigned int bits)
{
	return bits ? LENGTH_BYTES + run_size(count, bits) : 0;
}

static uint64_t leave_levels(struct chunk_builder *builder, uint64_t count, unsigned int bits)
{
	if (!bits)
		return 0;
	uint32_t length = htole32((uint32_t)run_size(count, bits));
	buffer_append(&builder->pending, &length, LENGTH_BYTES);
	return leave_run(builder, count, bits);
}

static void put_page_header(struct chunk_builder *builder, enum page_type type, uint64_t size,
			    uint64_t count, enum encoding encoding)
{
	struct thrift thrift = { .out = &builder->pending };
	thrift_begin(&thrift, THRIFT_BARE);
	thrift_i32(&thrift, PAGE_TYPE, type);
	thrift_i32(&thrift, PAGE_UNCOMPRESSED_SIZE, size);
	thrift_i32(&thrift, PAGE_COMPRESSED_SIZE, size);
	thrift_begin(&thrift, type == PAGE_DATA ? PAGE_DATA_HEADER : PAGE_DICTIONARY_HEADER);
	thrift_i32(&thrift, HEADER_VALUES, count);
	thrift_i32(&thrift, HEADER_ENCODING, encoding);
	if (type == PAGE_DATA) {
		thrift_i32(&thrift, HEADER_DEFINITIONS, ENCODING_RLE);
		thrift_i32(&thrift, HEADER_REPETITIONS, ENCODING_RLE);
	}
	thrift_end(&thrift);
	thrift_end(&thrift);
	put_pending(builder);
}

struct chunk_layout chunk_lay_out(const struct parquet_column *column, uint64_t rows,
				  const struct column_sums *sums, struct buffer *out)
{
	assert(rows);
	bool list = column->row.list, boolean = column->physical == PHYSICAL_BOOLEAN;
	struct chunk_layout layout = {
		.levels = list ? sums->nulls + sums->empty_lists + sums->elements : rows,
		.values = list ? sums->elements : rows - sums->nulls,
	};
	uint64_t plain_size = boolean ? run_groups(layout.values)
				      : layout.values * column->value_bytes + sums->bytes;
	/* A byte says how many bits an index has. */
	uint64_t indexes_size = 1 + run_size(layout.values, column->index_bits);
	layout.has_dictionary =
		column->row.name_count && column->dictionary.length + indexes_size < plain_size;
	uint64_t page_size = levels_size(layout.levels, list) +
			     levels_size(layout.levels, column->definition) +
			     (layout.has_dictionary ? indexes_size : plain_size);

	struct chunk_builder builder = { .out = out };
	if (layout.has_dictionary) {
		put_page_header(&builder, PAGE_DICTIONARY, column->dictionary.length,
				column->row.name_count, ENCODING_PLAIN);
		put(&builder, &column->dictionary);
	}
	layout.data_page = builder.size;
	put_page_header(&builder, PAGE_DATA, page_size, layout.levels,
			layout.has_dictionary ? ENCODING_RLE_DICTIONARY : ENCODING_PLAIN);
	layout.repetitions = leave_levels(&builder, layout.levels, list);
	layout.definitions = leave_levels(&builder, layout.levels, column->definition);
	if (layout.has_dictionary) {
		buffer_putc(&builder.pending, (char)column->index_bits);
		layout.content = leave_run(&builder, layout.values, column->index_bits);
	} else {
		layout.content = leave_room(&builder, plain_size, boolean);
	}
	layout.size = builder.size;
	buffer_deinit(&builder.pending);
	return layout;
}
