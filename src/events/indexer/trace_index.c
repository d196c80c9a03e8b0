#include "indexer/trace_index.h"

#include "base/interrupt.h"

struct trace_index *trace_index_create(struct index_context *context, struct trace_set *trace_set)
{
	struct trace_index *trace_index = xcalloc(1, sizeof(*trace_index));
	trace_index->context = context;
	trace_index->trace_set = trace_set;
	trace_index->formats = line_formats_create(trace_set->catalog);
	trace_index->formats->stamp_style = context->stamp_style;
	trace_index->stores = true;
	trace_index->stream_indexes =
		xcalloc(trace_set->streams.count, sizeof(*trace_index->stream_indexes));
	trace_index->packets_by_file =
		xcalloc(trace_set->files.count, sizeof(*trace_index->packets_by_file));
	trace_index->ranges_by_file =
		xcalloc(trace_set->files.count, sizeof(*trace_index->ranges_by_file));
	trace_index->has_packets =
		xcalloc(trace_set->files.count, sizeof(*trace_index->has_packets));
	pthread_mutex_init(&trace_index->scan_mutex, NULL);
	pthread_mutex_init(&trace_index->parts_mutex, NULL);
	pthread_mutex_init(&trace_index->flush_mutex, NULL);
	pthread_mutex_init(&trace_index->walked_mutex, NULL);
	return trace_index;
}

static void put_unit_indexes(struct index_context *context, struct packet_unit *unit)
{
	unit_index_put(context, unit->counts);
	unit_index_put(context, unit->lengths);
	vector_for_each(part, &unit->parts)
		put_unit_indexes(context, part);
}

void trace_index_destroy(struct trace_index *trace_index)
{
	if (!trace_index)
		return;
	trace_index_flush(trace_index);
	for (size_t i = 0; i < trace_index->trace_set->streams.count; i++) {
		vector_for_each(unit, &trace_index->stream_indexes[i].units)
			put_unit_indexes(trace_index->context, unit);
		stream_index_deinit(&trace_index->stream_indexes[i]);
	}
	for (size_t i = 0; i < trace_index->trace_set->files.count; i++)
		file_packets_deinit(&trace_index->packets_by_file[i]);
	line_formats_destroy(trace_index->formats);
	free(trace_index->stream_indexes);
	free(trace_index->packets_by_file);
	free(trace_index->ranges_by_file);
	free(trace_index->has_packets);
	pthread_mutex_destroy(&trace_index->scan_mutex);
	pthread_mutex_destroy(&trace_index->parts_mutex);
	pthread_mutex_destroy(&trace_index->flush_mutex);
	pthread_mutex_destroy(&trace_index->walked_mutex);
	problems_deinit(&trace_index->walked);
	free(trace_index);
}

static struct unit_indexer indexer_of(const struct trace_index *trace_index)
{
	return (struct unit_indexer){ trace_index->context, trace_index->formats,
				      trace_index->origin, trace_index->stores,
				      trace_index->trace_set->growing };
}

struct error *trace_index_blocks(struct trace_index *trace_index, const struct packet_unit *unit,
				 const struct unit_index *unit_index, size_t run,
				 struct buffer *scratch, struct varint_reader *ret)
{
	struct unit_indexer indexer = indexer_of(trace_index);
	return unit_index_blocks(&indexer, unit, unit_index, run, scratch, ret);
}

/* Units that lack an index of some kind. */
struct unit_job {
	struct trace_index *trace_index;
	enum record_kind kind;
	VECTOR(struct packet_unit *) units;
};

static bool has_index(const struct packet_unit *unit, enum record_kind kind)
{
	return unit->lengths || (kind == RECORD_COUNTS && unit->counts);
}

static struct error *index_unit(void *arg, size_t index)
{
	struct unit_job *job = arg;
	struct packet_unit *unit = job->units.items[index];
	SCOPED_LONG_LOCK(&unit->mutex);
	if (has_index(unit, job->kind))
		return NULL;
	struct unit_index *unit_index;
	struct unit_indexer indexer = indexer_of(job->trace_index);
	TRY(unit_index_obtain(&indexer, unit, job->kind, &unit_index));
	if (!packet_unit_index(unit) && !unit->is_part)
		job->trace_index->indexed_bytes += unit->bytes;
	if (unit_index->kind == RECORD_LENGTHS)
		unit->lengths = unit_index;
	else
		unit->counts = unit_index;
	return NULL;
}

static struct error *index_units(struct trace_index *trace_index, enum record_kind kind,
				 struct packet_unit *const *units, size_t count)
{
	struct unit_job job = { trace_index, kind };
	for (size_t i = 0; i < count; i++) {
		if (!has_index(units[i], kind))
			vector_push(&job.units, units[i]);
	}
	uint64_t decoded_before = trace_index->context->units_decoded;
	struct error *err = pool_for(trace_index->context->pool, job.units.count, index_unit, &job);
	free(job.units.items);
	if (trace_index->context->units_decoded != decoded_before)
		trace_index_save_soon(trace_index);
	return err;
}

struct error *trace_index_count(struct trace_index *trace_index, struct packet_unit *const *units,
				size_t count)
{
	return index_units(trace_index, RECORD_COUNTS, units, count);
}

struct error *trace_index_measure(struct trace_index *trace_index, struct packet_unit *const *units,
				  size_t count)
{
	return index_units(trace_index, RECORD_LENGTHS, units, count);
}

struct error *trace_index_measure_all(struct trace_index *trace_index)
{
	TRY(trace_index_find_packets(trace_index));
	AUTO_VECTOR(struct packet_unit *) units = { 0 };
	for (size_t i = 0; i < trace_index->trace_set->streams.count; i++) {
		vector_for_each(unit, &trace_index->stream_indexes[i].units)
			vector_push(&units, unit);
	}
	return trace_index_measure(trace_index, units.items, units.count);
}

struct error *trace_index_last_key(struct trace_index *trace_index, int64_t *ret)
{
	TRY(trace_index_find_packets(trace_index));
	AUTO(unit_list) units = { 0 };
	for (size_t i = 0; i < trace_index->trace_set->streams.count; i++) {
		const struct stream_index *stream_index = &trace_index->stream_indexes[i];
		uint32_t first, end;
		stream_index_find_packets(stream_index, TIME_FIRST, TIME_LAST, &first, &end);
		if (first < end)
			trace_index_list_units(trace_index, stream_index, end - 1, end, &units);
	}
	TRY(trace_index_measure(trace_index, units.list.items, units.list.count));
	*ret = TIME_NONE;
	vector_for_each(unit, &units.list) {
		const struct unit_index *unit_index = (*unit)->lengths;
		if (unit_index->runs.list.count)
			*ret = MAX(
				*ret,
				block_run_outline(vector_last(&unit_index->runs.list), 0).last_key);
	}
	return NULL;
}
