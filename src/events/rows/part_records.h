/*
 * A small record for each part of a file, such as its size. The index keeps all of a file's as one.
 * Memory also keeps them part by part, so that a file that has grown measures only its new parts.
 */
#ifndef CTFFS_ROWS_PART_RECORDS_H
#define CTFFS_ROWS_PART_RECORDS_H

#include "indexer/trace_index.h"

struct part_records {
	struct trace_index *trace_index;
	enum record_kind kind;
	size_t count;
	/* A hash of all that the record of @part depends on. */
	uint64_t (*key)(const void *arg, size_t part);
	/* Appends that record to the empty @out, on any thread. */
	struct error *(*make)(void *arg, size_t part, struct buffer *out);
	void *arg;
};

/*
 * Replaces the contents of @ret with the records in order, each for varint_get_bytes(). Those that
 * are not kept are made on all workers. It can be interrupted, and keeps what it had done.
 */
struct error *part_records_obtain(const struct part_records *records, struct buffer *ret);

/* Its first step, for a caller with a better way to make them: false if they are not kept whole. */
bool part_records_find(const struct part_records *records, struct buffer *ret);

/* And its last. Call trace_index_save_soon() afterwards. */
void part_records_keep(const struct part_records *records, const struct buffer *all);

#endif
