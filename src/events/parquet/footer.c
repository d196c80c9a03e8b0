#include "parquet/footer.h"

#include <endian.h>
#include <errno.h>

#include "base/limits.h"
#include "parquet/chunk.h"
#include "parquet/thrift.h"

/* From parquet.thrift: the ids of fields, by structure, and the values of enumerations. */
enum {
	FILE_VERSION = 1,
	FILE_SCHEMA,
	FILE_ROWS,
	FILE_ROW_GROUPS,
	FILE_KEY_VALUES,
	FILE_CREATED_BY,
	FILE_COLUMN_ORDERS,
};
enum {
	SCHEMA_TYPE = 1,
	SCHEMA_TYPE_LENGTH,
	SCHEMA_REPETITION,
	SCHEMA_NAME,
	SCHEMA_CHILDREN,
	SCHEMA_CONVERTED_TYPE,
	SCHEMA_SCALE,
	SCHEMA_PRECISION,
	SCHEMA_LOGICAL_TYPE = 10,
};
enum { LOGICAL_STRING = 1, LOGICAL_LIST = 3, LOGICAL_DECIMAL = 5, LOGICAL_INTEGER = 10 };
enum { DECIMAL_SCALE = 1, DECIMAL_PRECISION };
enum { INTEGER_BITS = 1, INTEGER_SIGNED };
enum { GROUP_COLUMNS = 1, GROUP_BYTES, GROUP_ROWS, GROUP_OFFSET = 5, GROUP_COMPRESSED_BYTES };
enum { CHUNK_OFFSET = 2, CHUNK_METADATA };
enum {
	METADATA_TYPE = 1,
	METADATA_ENCODINGS,
	METADATA_PATH,
	METADATA_CODEC,
	METADATA_VALUES,
	METADATA_UNCOMPRESSED_BYTES,
	METADATA_COMPRESSED_BYTES,
	METADATA_DATA_PAGE = 9,
	METADATA_DICTIONARY_PAGE = 11,
	METADATA_STATISTICS,
};
enum {
	STATISTICS_NULLS = 3,
	STATISTICS_MAX = 5,
	STATISTICS_MIN,
	STATISTICS_MAX_EXACT,
	STATISTICS_MIN_EXACT,
};
enum { KEY_VALUE_KEY = 1, KEY_VALUE_VALUE };
enum { ORDER_OF_TYPE = 1 };

enum repetition { REPETITION_REQUIRED, REPETITION_OPTIONAL, REPETITION_REPEATED };
enum { CONVERTED_UTF8 = 0, CONVERTED_LIST = 3, CONVERTED_DECIMAL = 5, CONVERTED_UINT_64 = 14 };
enum { CODEC_UNCOMPRESSED = 0 };

/* A list is a group, with a repeated group inside and the value inside that. */
static const char *const list_levels[] = { "list", "element" };

/* For a union whose @member says all by being there. */
static void put_empty_member(struct thrift *thrift, unsigned int id, unsigned int member)
{
	thrift_begin(thrift, id);
	thrift_begin(thrift, member);
	thrift_end(thrift);
	thrift_end(thrift);
}

/* Older readers go by the converted type, and newer ones by the logical type. */
static void put_annotation(struct thrift *thrift, enum row_type type)
{
	if (type == ROW_TEXT || type == ROW_JSON) {
		/* JSON too is a plain string, which every reader takes as text. */
		thrift_i32(thrift, SCHEMA_CONVERTED_TYPE, CONVERTED_UTF8);
		put_empty_member(thrift, SCHEMA_LOGICAL_TYPE, LOGICAL_STRING);
	} else if (type == ROW_UINT64) {
		thrift_i32(thrift, SCHEMA_CONVERTED_TYPE, CONVERTED_UINT_64);
		thrift_begin(thrift, SCHEMA_LOGICAL_TYPE);
		thrift_begin(thrift, LOGICAL_INTEGER);
		thrift_i8(thrift, INTEGER_BITS, 64);
		thrift_bool(thrift, INTEGER_SIGNED, false);
		thrift_end(thrift);
		thrift_end(thrift);
	} else if (type == ROW_DECIMAL) {
		thrift_i32(thrift, SCHEMA_CONVERTED_TYPE, CONVERTED_DECIMAL);
		thrift_i32(thrift, SCHEMA_SCALE, 0);
		thrift_i32(thrift, SCHEMA_PRECISION, DECIMAL_DIGITS);
		thrift_begin(thrift, SCHEMA_LOGICAL_TYPE);
		thrift_begin(thrift, LOGICAL_DECIMAL);
		thrift_i32(thrift, DECIMAL_SCALE, 0);
		thrift_i32(thrift, DECIMAL_PRECISION, DECIMAL_DIGITS);
		thrift_end(thrift);
		thrift_end(thrift);
	}
}

static void put_list_groups(struct thrift *thrift, const char *name, enum repetition repetition)
{
	thrift_begin(thrift, THRIFT_BARE);
	thrift_i32(thrift, SCHEMA_REPETITION, repetition);
	thrift_string(thrift, SCHEMA_NAME, name);
	thrift_i32(thrift, SCHEMA_CHILDREN, 1);
	thrift_i32(thrift, SCHEMA_CONVERTED_TYPE, CONVERTED_LIST);
	put_empty_member(thrift, SCHEMA_LOGICAL_TYPE, LOGICAL_LIST);
	thrift_end(thrift);

	thrift_begin(thrift, THRIFT_BARE);
	thrift_i32(thrift, SCHEMA_REPETITION, REPETITION_REPEATED);
	thrift_string(thrift, SCHEMA_NAME, list_levels[0]);
	thrift_i32(thrift, SCHEMA_CHILDREN, 1);
	thrift_end(thrift);
}

static void put_column_schema(struct thrift *thrift, const struct parquet_column *column)
{
	const struct row_column *row = &column->row;
	enum repetition repetition = row->required ? REPETITION_REQUIRED : REPETITION_OPTIONAL;
	if (row->list)
		put_list_groups(thrift, row->name, repetition);
	thrift_begin(thrift, THRIFT_BARE);
	thrift_i32(thrift, SCHEMA_TYPE, column->physical);
	if (column->physical == PHYSICAL_FIXED_LEN_BYTE_ARRAY)
		thrift_i32(thrift, SCHEMA_TYPE_LENGTH, column->value_bytes);
	thrift_i32(thrift, SCHEMA_REPETITION, row->list ? REPETITION_REQUIRED : repetition);
	thrift_string(thrift, SCHEMA_NAME, row->list ? list_levels[1] : row->name);
	put_annotation(thrift, row->type);
	thrift_end(thrift);
}

static void put_schema(struct thrift *thrift, const struct parquet_columns *columns)
{
	size_t elements = 1 + columns->count;
	for (size_t i = 0; i < columns->count; i++)
		elements += columns->items[i].row.list ? ARRAY_SIZE(list_levels) : 0;
	thrift_list(thrift, FILE_SCHEMA, THRIFT_STRUCT, elements);
	thrift_begin(thrift, THRIFT_BARE);
	thrift_string(thrift, SCHEMA_NAME, "schema");
	thrift_i32(thrift, SCHEMA_CHILDREN, columns->count);
	thrift_end(thrift);
	for (size_t i = 0; i < columns->count; i++)
		put_column_schema(thrift, &columns->items[i]);
}

static void put_statistics(struct thrift *thrift, const struct column_sums *sums)
{
	thrift_begin(thrift, METADATA_STATISTICS);
	thrift_i64(thrift, STATISTICS_NULLS, sums->nulls);
	if (sums->least <= sums->most) {
		uint64_t least = htole64((uint64_t)sums->least);
		uint64_t most = htole64((uint64_t)sums->most);
		thrift_binary(thrift, STATISTICS_MAX, &most, sizeof(most));
		thrift_binary(thrift, STATISTICS_MIN, &least, sizeof(least));
		thrift_bool(thrift, STATISTICS_MAX_EXACT, true);
		thrift_bool(thrift, STATISTICS_MIN_EXACT, true);
	}
	thrift_end(thrift);
}

static void put_chunk(struct thrift *thrift, const struct parquet_column *column,
		      const struct column_sums *sums, const struct chunk_layout *layout,
		      uint64_t offset)
{
	thrift_begin(thrift, THRIFT_BARE);
	thrift_i64(thrift, CHUNK_OFFSET, 0); /* no copy of its metadata lies elsewhere */
	thrift_begin(thrift, CHUNK_METADATA);
	thrift_i32(thrift, METADATA_TYPE, column->physical);
	thrift_list(thrift, METADATA_ENCODINGS, THRIFT_I32, 2 + layout->has_dictionary);
	thrift_i32(thrift, THRIFT_BARE, ENCODING_PLAIN);
	thrift_i32(thrift, THRIFT_BARE, ENCODING_RLE);
	if (layout->has_dictionary)
		thrift_i32(thrift, THRIFT_BARE, ENCODING_RLE_DICTIONARY);
	size_t depth = column->row.list ? ARRAY_SIZE(list_levels) : 0;
	thrift_list(thrift, METADATA_PATH, THRIFT_BINARY, 1 + depth);
	thrift_string(thrift, THRIFT_BARE, column->row.name);
	for (size_t i = 0; i < depth; i++)
		thrift_string(thrift, THRIFT_BARE, list_levels[i]);
	thrift_i32(thrift, METADATA_CODEC, CODEC_UNCOMPRESSED);
	thrift_i64(thrift, METADATA_VALUES, layout->levels);
	thrift_i64(thrift, METADATA_UNCOMPRESSED_BYTES, layout->size);
	thrift_i64(thrift, METADATA_COMPRESSED_BYTES, layout->size);
	thrift_i64(thrift, METADATA_DATA_PAGE, offset + layout->data_page);
	if (layout->has_dictionary)
		thrift_i64(thrift, METADATA_DICTIONARY_PAGE, offset);
	/* Readers disagree on whether an empty list is among a list's nulls. */
	if (!column->row.list)
		put_statistics(thrift, sums);
	thrift_end(thrift);
	thrift_end(thrift);
}

/* Returns its size. */
static uint64_t put_row_group(struct thrift *thrift, const struct parquet_columns *columns,
			      const struct row_group *group, uint64_t offset)
{
	AUTO(row_sums) sums = row_group_sums(group, columns);
	uint64_t size = 0;
	thrift_begin(thrift, THRIFT_BARE);
	thrift_list(thrift, GROUP_COLUMNS, THRIFT_STRUCT, columns->count);
	for (size_t i = 0; i < columns->count; i++) {
		const struct parquet_column *column = &columns->items[i];
		struct chunk_layout layout =
			chunk_lay_out(column, sums.rows, &sums.columns[i], NULL);
		put_chunk(thrift, column, &sums.columns[i], &layout, offset + size);
		size += layout.size;
	}
	thrift_i64(thrift, GROUP_BYTES, size);
	thrift_i64(thrift, GROUP_ROWS, sums.rows);
	thrift_i64(thrift, GROUP_OFFSET, offset);
	thrift_i64(thrift, GROUP_COMPRESSED_BYTES, size);
	thrift_end(thrift);
	return size;
}

static void put_properties(struct thrift *thrift, const struct row_source *source)
{
	if (source->property_count)
		thrift_list(thrift, FILE_KEY_VALUES, THRIFT_STRUCT, source->property_count);
	for (size_t i = 0; i < source->property_count; i++) {
		thrift_begin(thrift, THRIFT_BARE);
		thrift_string(thrift, KEY_VALUE_KEY, source->properties[i].key);
		thrift_string(thrift, KEY_VALUE_VALUE, source->properties[i].value);
		thrift_end(thrift);
	}
}

struct error *footer_write(const struct row_source *source, const struct parquet_columns *columns,
			   const struct row_groups *groups, uint64_t *sizes, struct buffer *out)
{
	struct thrift thrift = { .out = out };
	thrift_begin(&thrift, THRIFT_BARE);
	thrift_i32(&thrift, FILE_VERSION, 1);
	put_schema(&thrift, columns);
	thrift_i64(&thrift, FILE_ROWS, groups->row_count);
	thrift_list(&thrift, FILE_ROW_GROUPS, THRIFT_STRUCT, groups->list.count);
	uint64_t offset = strlen(PARQUET_MAGIC);
	for (size_t i = 0; i < groups->list.count; offset += sizes[i++]) {
		sizes[i] = put_row_group(&thrift, columns, &groups->list.items[i], offset);
		if (out->length > LIMIT_PARQUET_FOOTER_BYTES)
			return error_create(EFBIG,
					    "%zu columns in %zu row groups need a Parquet footer "
					    "of more than %u MiB; take a shorter time/WINDOW/",
					    columns->count, groups->list.count,
					    LIMIT_PARQUET_FOOTER_BYTES >> 20);
	}
	put_properties(&thrift, source);
	thrift_string(&thrift, FILE_CREATED_BY, "ctffs version " PACKAGE_VERSION);
	/* Without these, pyarrow ignores the bounds. */
	thrift_list(&thrift, FILE_COLUMN_ORDERS, THRIFT_STRUCT, columns->count);
	for (size_t i = 0; i < columns->count; i++)
		put_empty_member(&thrift, THRIFT_BARE, ORDER_OF_TYPE);
	thrift_end(&thrift);

	uint32_t length = htole32((uint32_t)out->length);
	buffer_append(out, &length, LENGTH_BYTES);
	buffer_puts(out, PARQUET_MAGIC);
	return NULL;
}
