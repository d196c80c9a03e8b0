#include "trace/stream_set.h"

struct stream_set stream_set_of_all(const struct trace_set *trace_set)
{
	return (struct stream_set){
		trace_set->streams.items, (const struct trace *const *)trace_set->traces.items,
		trace_set->chunks.items,  trace_set->streams.count,
		trace_set->traces.count,  trace_set->chunks.count,
	};
}

struct stream_set stream_set_of_one(const struct trace_set *trace_set, const struct stream *stream)
{
	return (struct stream_set){
		.streams = &trace_set->streams.items[stream->rank],
		.traces = &stream->trace,
		.chunks = stream->trace->chunks.items,
		.stream_count = 1,
		.trace_count = 1,
		.chunk_count = stream->trace->chunks.count,
		.is_one_stream = true,
	};
}

size_t stream_set_index(const struct stream_set *set, const struct stream *stream)
{
	return PARTITION_POINT(i, 0, set->stream_count, set->streams[i]->rank < stream->rank);
}

bool stream_set_has_stream(const struct stream_set *set, const struct stream *stream)
{
	size_t index = stream_set_index(set, stream);
	return index < set->stream_count && set->streams[index] == stream;
}

bool stream_set_has_trace(const struct stream_set *set, const struct trace *trace)
{
	/* Traces without classes share their first class with the next. */
	size_t index = PARTITION_POINT(i, 0, set->trace_count,
				       set->traces[i]->first_class < trace->first_class);
	for (; index < set->trace_count && set->traces[index]->first_class == trace->first_class;
	     index++) {
		if (set->traces[index] == trace)
			return true;
	}
	return false;
}

bool stream_set_has_file(const struct stream_set *set, const struct data_file *file)
{
	return file->stream ? stream_set_has_stream(set, file->stream)
			    : !set->is_one_stream && stream_set_has_trace(set, file->chunk->trace);
}

uint64_t stream_set_hash(const struct stream_set *set)
{
	uint64_t hash = set->is_one_stream;
	for (size_t i = 0; i < set->trace_count; i++)
		hash = hash_string(hash, set->traces[i]->name);
	return set->is_one_stream ? hash_u64(hash, set->streams[0]->rank) : hash;
}
