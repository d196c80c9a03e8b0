#include "rows/part_records.h"

#include "base/interrupt.h"

static uint64_t part_key(const struct part_records *records, size_t part)
{
	return record_hash(records->kind, records->key(records->arg, part));
}

static uint64_t whole_key(const struct part_records *records)
{
	uint64_t key = records->count;
	for (size_t part = 0; part < records->count; part++)
		key = hash_u64(key, part_key(records, part));
	return key;
}

static bool recall(struct index_context *context, uint64_t key, struct buffer *ret)
{
	SCOPED_LOCK(&context->mutex);
	return buffer_cache_get(&context->records, key, ret);
}

static void remember(struct index_context *context, uint64_t key, const struct buffer *record)
{
	SCOPED_LOCK(&context->mutex);
	buffer_cache_set(&context->records, key, record);
}

bool part_records_find(const struct part_records *records, struct buffer *ret)
{
	ret->length = 0;
	uint64_t key = whole_key(records);
	return !records->count || recall(records->trace_index->context, key, ret) ||
	       trace_index_get_record(records->trace_index, records->kind, key, ret);
}

void part_records_keep(const struct part_records *records, const struct buffer *all)
{
	uint64_t key = whole_key(records);
	remember(records->trace_index->context, key, all);
	trace_index_put_record(records->trace_index, records->kind, key, all);
}

struct gathering {
	const struct part_records *records;
	struct buffer *by_part;
};

static struct error *gather(void *arg, size_t part)
{
	const struct gathering *gathering = arg;
	const struct part_records *records = gathering->records;
	struct index_context *context = records->trace_index->context;
	uint64_t key = part_key(records, part);
	if (recall(context, key, &gathering->by_part[part]))
		return NULL;
	TRY(records->make(records->arg, part, &gathering->by_part[part]));
	context->parts_measured++;
	remember(context, key, &gathering->by_part[part]);
	return NULL;
}

struct error *part_records_obtain(const struct part_records *records, struct buffer *ret)
{
	if (part_records_find(records, ret))
		return NULL;
	AUTO_POINTER(struct buffer) by_part = xcalloc(records->count, sizeof(*by_part));
	struct error *err = pool_for(records->trace_index->context->pool, records->count, gather,
				     &(struct gathering){ .records = records, .by_part = by_part });
	ret->length = 0;
	for (size_t part = 0; part < records->count; part++) {
		varint_put_bytes(ret, by_part[part].data, by_part[part].length);
		buffer_deinit(&by_part[part]);
	}
	TRY(err);
	part_records_keep(records, ret);
	trace_index_save_soon(records->trace_index);
	return NULL;
}
