#include "rows/row_filter.h"

#include <errno.h>

#include "base/nearest.h"
#include "select/predicate.h"

struct row_check {
	struct predicate predicate;
	size_t column;
	bool *passing_names; /* by name, if the column has them */
};

struct row_filter {
	size_t count;
	struct row_check checks[];
};

static enum value_kind kind_of(const struct row_column *column)
{
	if (column->list || column->type >= ROW_TEXT)
		return VALUE_TEXT;
	return column->type == ROW_BOOL ? VALUE_BOOLEAN : VALUE_NUMBER;
}

static struct error *no_such_row_column(const char *name, const struct row_column *columns,
					size_t count)
{
	AUTO(nearest) nearest = { name };
	for (size_t i = 0; i < count; i++)
		nearest_consider(&nearest, columns[i].name);
	return nearest_offer(&nearest, error_create(EINVAL, "this table has no column `%s`", name));
}

static struct error *bind(struct row_check *check, const struct row_column *columns, size_t count)
{
	const struct predicate *predicate = &check->predicate;
	while (check->column < count && !streq(columns[check->column].name, predicate->column))
		check->column++;
	if (check->column == count)
		return no_such_row_column(predicate->column, columns, count);
	const struct row_column *column = &columns[check->column];
	if (!predicate_suits(predicate, kind_of(column)))
		return predicate_unsuited(predicate);
	AUTO_BUFFER scratch = { 0 };
	check->passing_names = xcalloc(column->name_count, sizeof(bool));
	for (size_t i = 0; i < column->name_count; i++)
		check->passing_names[i] = predicate_passes_string(
			predicate, column->names[i], strlen(column->names[i]), &scratch);
	return NULL;
}

struct error *row_filter_create(const struct row_column *columns, size_t column_count,
				const char *const *tests, size_t count, struct row_filter **ret)
{
	struct row_filter *filter = xcalloc(1, sizeof(*filter) + count * sizeof(filter->checks[0]));
	filter->count = count;
	for (size_t i = 0; i < count; i++) {
		struct error *err = predicate_parse(&filter->checks[i].predicate, tests[i]);
		if (err || (err = bind(&filter->checks[i], columns, column_count))) {
			row_filter_destroy(filter);
			return err;
		}
	}
	*ret = filter;
	return NULL;
}

void row_filter_destroy(struct row_filter *filter)
{
	for (size_t i = 0; filter && i < filter->count; i++) {
		predicate_deinit(&filter->checks[i].predicate);
		free(filter->checks[i].passing_names);
	}
	free(filter);
}

static bool passes(const struct row_check *check, const struct datum *datum, struct buffer *scratch)
{
	const struct predicate *predicate = &check->predicate;
	switch (datum->type) {
	case DATUM_ABSENT:
		return false;
	case DATUM_BOOL:
	case DATUM_SIGNED:
	case DATUM_UNSIGNED:
		return predicate_passes_integer(predicate, datum_integer(datum),
						datum->type == DATUM_BOOL);
	case DATUM_FLOAT:
		return predicate_passes_float(predicate, datum->number, datum->bits);
	case DATUM_NAME:
		return check->passing_names[datum->number];
	case DATUM_TEXT:
		return predicate_passes_string(predicate,
					       datum->size ? (const char *)datum->bytes : "",
					       datum->size, scratch);
	default:
		scratch->length = 0;
		datum_render(scratch, STYLE_TSV, datum);
		return predicate_passes_text(predicate, buffer_string(scratch), scratch->length);
	}
}

bool row_filter_accepts(const struct row_filter *filter, const struct datum *row,
			struct buffer *scratch)
{
	for (size_t i = 0; i < filter->count; i++) {
		if (!passes(&filter->checks[i], &row[filter->checks[i].column], scratch))
			return false;
	}
	return true;
}

struct filtered_source {
	struct row_source source;
	struct row_source *inner;
	struct row_filter *filter;
	uint64_t key;
};

struct filtering_sink {
	struct row_sink sink;
	struct row_sink *next;
	const struct row_filter *filter;
	struct buffer *scratch;
};

static bool take_passing(struct row_sink *sink, const struct datum *row)
{
	struct filtering_sink *own = CONTAINER_OF(sink, struct filtering_sink, sink);
	return !row_filter_accepts(own->filter, row, own->scratch) ||
	       own->next->take(own->next, row);
}

static struct error *produce(const struct row_source *source, size_t part, struct row_sink *sink)
{
	const struct filtered_source *own = CONTAINER_OF(source, struct filtered_source, source);
	AUTO_BUFFER scratch = { 0 };
	struct filtering_sink filtering = {
		.sink.take = take_passing, .next = sink, .filter = own->filter, .scratch = &scratch
	};
	return own->inner->ops->produce(own->inner, part, &filtering.sink);
}

static uint64_t part_key(const struct row_source *source, size_t part)
{
	const struct filtered_source *own = CONTAINER_OF(source, struct filtered_source, source);
	return hash_u64(own->key, own->inner->ops->part_key(own->inner, part));
}

static void destroy(struct row_source *source)
{
	struct filtered_source *own = CONTAINER_OF(source, struct filtered_source, source);
	row_filter_destroy(own->filter);
	row_source_destroy(own->inner);
	free(own);
}

struct error *row_source_filter(struct row_source **source, const char *const *tests, size_t count)
{
	static const struct row_source_ops ops = { .produce = produce,
						   .part_key = part_key,
						   .destroy = destroy };
	if (!count)
		return NULL;
	struct filtered_source filtered = { .source = **source,
					    .inner = *source,
					    .key = tests_key(tests, count) };
	TRY(row_filter_create((*source)->columns, (*source)->column_count, tests, count,
			      &filtered.filter));
	filtered.source.ops = &ops;
	*source = &((struct filtered_source *)xmemdup(&filtered, sizeof(filtered)))->source;
	return NULL;
}
