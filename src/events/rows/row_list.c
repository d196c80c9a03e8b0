#include "rows/row_list.h"

#include "base/interrupt.h"

#define PART_BYTES (512 * KIB)

struct row_list {
	struct row_source source;
	VECTOR(struct buffer) parts;
};

static struct row_list *list_of(const struct row_source *source)
{
	return CONTAINER_OF(source, struct row_list, source);
}

static struct error *produce(const struct row_source *source, size_t part, struct row_sink *sink)
{
	const struct buffer *bytes = &list_of(source)->parts.items[part];
	struct varint_reader in = varint_reader(bytes->data, bytes->length);
	AUTO_POINTER(struct datum) row = xcalloc(source->column_count, sizeof(*row));
	do
		datums_decode(&in, row, source->column_count);
	while (sink->take(sink, row) && varint_more(&in));
	return interrupt_check();
}

static uint64_t part_hash(const struct row_source *source, size_t part)
{
	const struct buffer *bytes = &list_of(source)->parts.items[part];
	return hash_bytes(0, bytes->data, bytes->length);
}

static void destroy(struct row_source *source)
{
	struct row_list *list = list_of(source);
	vector_for_each(part, &list->parts)
		buffer_deinit(part);
	free(list->parts.items);
	free(list);
}

struct row_source *row_list_create(struct trace_index *trace_index,
				   const struct row_column *columns)
{
	static const struct row_source_ops ops = { produce, part_hash, destroy };
	struct row_list *list = xmalloc(sizeof(*list));
	*list = (struct row_list){ { &ops, trace_index, columns } };
	while (columns[list->source.column_count].name)
		list->source.column_count++;
	return &list->source;
}

void row_list_add(struct row_source *source, const struct datum *row)
{
	struct row_list *list = list_of(source);
	if (!list->parts.count || vector_last(&list->parts)->length >= PART_BYTES)
		vector_push(&list->parts, (struct buffer){ 0 });
	datums_encode(vector_last(&list->parts), row, source->column_count);
	source->part_count = list->parts.count;
}
