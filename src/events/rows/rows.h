/*
 * A row source: typed columns, and rows that come in parts. A part is a chapter or a run of them,
 * and is produced by itself, on any thread. Parquet, tables as text and tests on columns are
 * written once, over this. A source is immutable, and has one owner.
 */
#ifndef CTFFS_ROWS_ROWS_H
#define CTFFS_ROWS_ROWS_H

#include "indexer/trace_index.h"
#include "rows/datum.h"

/* An integer of either signedness suits an integer column that holds its value. */
enum row_type {
	ROW_BOOL,
	ROW_INT32,
	ROW_INT64,
	ROW_UINT64,
	ROW_DECIMAL, /* every signed and every unsigned 64-bit value */
	ROW_FLOAT,
	ROW_DOUBLE,
	ROW_TEXT, /* takes any value; Parquet has the text of its cell */
	ROW_BINARY,
	ROW_JSON, /* takes DATUM_JSON and DATUM_LIST */
};

struct row_column {
	const char *name; /* UTF-8, and unique */
	enum row_type type;
	bool required; /* no value is absent */
	bool list; /* each value is a list of @type */
	bool has_bounds; /* a ROW_INT64 that readers pick rows by: Parquet stores its range */
	/* For ROW_TEXT with few values, known beforehand: each value is then a DATUM_NAME. */
	const char *const *names;
	size_t name_count;
};

/* False for a number or boolean that is always there, and of which nobody wants the range. */
static inline bool row_column_varies(const struct row_column *column)
{
	return !column->required || column->list || column->has_bounds || column->type >= ROW_TEXT;
}

/* What a file may say of its rows as a whole. */
struct row_property {
	const char *key, *value;
};

/* Consumers embed one. */
struct row_sink {
	/* @row has a value a column, and lasts until the call returns. False: it wants no more. */
	bool (*take)(struct row_sink *sink, const struct datum *row);
	/*
	 * It finds sizes, and a read of the same rows may follow. It looks only at columns for
	 * which row_column_varies(), so others may be left unset.
	 */
	bool only_measures;
	/* It wants only some of the part's rows, and other sinks will ask for the rest. */
	bool shares_part;
	/* It ignores so many rows. A source may pass over them itself, and count this down. */
	uint64_t rows_to_skip;
};

struct row_source;

struct row_source_ops {
	/* Gives the rows of @part in order, until the sink has enough. Checks for interrupts. */
	struct error *(*produce)(const struct row_source *source, size_t part,
				 struct row_sink *sink);
	/*
	 * A hash of all that the rows of @part depend on, under which their sizes are kept in the
	 * index. Consumers add the columns' names and types themselves.
	 */
	uint64_t (*part_key)(const struct row_source *source, size_t part);
	void (*destroy)(struct row_source *source);
};

/* Producers embed one. */
struct row_source {
	const struct row_source_ops *ops;
	struct trace_index *trace_index; /* for its workers and records */
	const struct row_column *columns;
	size_t column_count;
	size_t part_count;
	const struct row_property *properties;
	size_t property_count;
	size_t memory; /* that its rows take, if it holds them; it counts against the cache */
};

static inline void row_source_destroy(struct row_source *source)
{
	if (source)
		source->ops->destroy(source);
}

/* A hash of all that @source says of its columns. */
uint64_t row_source_columns_key(const struct row_source *source);

#endif
