#include "rows/rows.h"

uint64_t row_source_columns_key(const struct row_source *source)
{
	uint64_t key = source->column_count;
	for (size_t i = 0; i < source->column_count; i++) {
		const struct row_column *column = &source->columns[i];
		const uint64_t traits[] = { column->type, column->required, column->list,
					    column->has_bounds, column->name_count };
		key = hash_string(hash_bytes(key, traits, sizeof(traits)), column->name);
		for (size_t j = 0; j < column->name_count; j++)
			key = hash_string(key, column->names[j]);
	}
	return key;
}
