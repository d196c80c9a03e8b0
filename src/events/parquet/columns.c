#include "parquet/columns.h"

#include <endian.h>

#include "base/utf8.h"
#include "format/number.h"

static const struct {
	enum physical_type physical;
	unsigned int value_bytes;
} storage[] = {
	[ROW_BOOL] = { PHYSICAL_BOOLEAN, 0 },
	[ROW_INT32] = { PHYSICAL_INT32, 4 },
	[ROW_INT64] = { PHYSICAL_INT64, 8 },
	[ROW_UINT64] = { PHYSICAL_INT64, 8 },
	[ROW_DECIMAL] = { PHYSICAL_FIXED_LEN_BYTE_ARRAY, DECIMAL_BYTES },
	[ROW_FLOAT] = { PHYSICAL_FLOAT, 4 },
	[ROW_DOUBLE] = { PHYSICAL_DOUBLE, 8 },
	[ROW_TEXT] = { PHYSICAL_BYTE_ARRAY, LENGTH_BYTES },
	[ROW_BINARY] = { PHYSICAL_BYTE_ARRAY, LENGTH_BYTES },
	[ROW_JSON] = { PHYSICAL_BYTE_ARRAY, LENGTH_BYTES },
};

struct datum stored_text(const struct datum *datum, struct buffer *scratch)
{
	scratch->length = 0;
	if (datum->type == DATUM_TEXT)
		utf8_put_repaired(scratch, datum->bytes, datum->size);
	else
		datum_render(scratch, STYLE_TSV, datum);
	return datum_bytes(DATUM_TEXT, buffer_string(scratch), scratch->length);
}

static void make_dictionary(struct parquet_column *column)
{
	AUTO_BUFFER scratch = { 0 };
	size_t count = column->row.name_count;
	column->name_offsets = xcalloc(count + 1, sizeof(*column->name_offsets));
	column->index_bits = bit_width(count - 1);
	for (size_t i = 0; i < count; i++) {
		struct datum name = datum_string(column->row.names[i]);
		name = stored_bytes(column, &name, &scratch);
		uint32_t length = htole32(name.size);
		buffer_append(&column->dictionary, &length, LENGTH_BYTES);
		buffer_append(&column->dictionary, name.bytes, name.size);
		column->name_offsets[i + 1] = column->dictionary.length;
	}
}

void parquet_columns_init(struct parquet_columns *columns, const struct row_source *source)
{
	columns->count = source->column_count;
	columns->items = xcalloc(columns->count, sizeof(*columns->items));
	for (size_t i = 0; i < columns->count; i++) {
		const struct row_column *row = &source->columns[i];
		columns->items[i] = (struct parquet_column){
			.row = *row,
			.physical = storage[row->type].physical,
			.value_bytes = storage[row->type].value_bytes,
			.definition = !row->required + row->list,
		};
		if (row->name_count)
			make_dictionary(&columns->items[i]);
	}
}

void parquet_columns_deinit(struct parquet_columns *columns)
{
	for (size_t i = 0; i < columns->count; i++) {
		buffer_deinit(&columns->items[i].dictionary);
		free(columns->items[i].name_offsets);
	}
	free(columns->items);
}
