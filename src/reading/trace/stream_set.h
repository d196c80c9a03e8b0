/* Some streams of a trace set, with their traces: all, those of one host, or a single one. */
#ifndef CTFFS_TRACE_STREAM_SET_H
#define CTFFS_TRACE_STREAM_SET_H

#include "trace/trace_set.h"

/* A value, whose lists belong to whoever made it. Each is in the order of the trace set's own. */
struct stream_set {
	struct stream *const *streams;
	const struct trace *const *traces;
	struct chunk *const *chunks; /* of its traces */
	size_t stream_count, trace_count, chunk_count;
	/* It is one stream that was named. Any other set has all that its traces have. */
	bool is_one_stream;
};

/* These two last as long as @trace_set. */
struct stream_set stream_set_of_all(const struct trace_set *trace_set);
struct stream_set stream_set_of_one(const struct trace_set *trace_set, const struct stream *stream);

/* Where @stream is in set->streams, or would be. */
size_t stream_set_index(const struct stream_set *set, const struct stream *stream);

bool stream_set_has_stream(const struct stream_set *set, const struct stream *stream);
bool stream_set_has_trace(const struct stream_set *set, const struct trace *trace);

/* A file without a packet is of no stream, and counts for its trace. */
bool stream_set_has_file(const struct stream_set *set, const struct data_file *file);

/* Tells apart the sets of one trace set. */
uint64_t stream_set_hash(const struct stream_set *set);

#endif
