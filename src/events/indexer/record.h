/*
 * The kinds of record in the index. Each is made only when someone needs it, and has a version of
 * its own: raising one remakes that kind's records, drops the old ones, and leaves the others.
 *
 * To add a kind, name it here and give it a row in record.c.
 */
#ifndef CTFFS_INDEXER_RECORD_H
#define CTFFS_INDEXER_RECORD_H

#include "base/problems.h"
#include "base/varint.h"
#include "index/store.h"

/*
 * Raise this when packets, events or problems would be found differently in the same bytes. It
 * outdates the records of every kind.
 */
#define SCAN_VERSION 12

enum record_kind {
	RECORD_PACKETS, /* of one data file */
	RECORD_COUNTS, /* a unit's blocks: their bounds, and their events by class */
	RECORD_LENGTHS, /* the same, with the lengths of those events' lines */
	RECORD_FILTERED, /* the blocks of one run, as the latest filters have narrowed them */
	RECORD_SEGMENTS, /* matched between hosts: what they say of clocks, or their senders */
	RECORD_CALIBRATION, /* the corrections of clocks that were last worked out */
	RECORD_PROBLEM_COUNT, /* of the trace set */
	RECORD_PART_SIZES, /* of a file that is rendered in parts */
	RECORD_PARQUET_SUMS, /* of a Parquet file */
	RECORD_SCHEDULE, /* threads, gaps, and what runs on each CPU as each chapter begins */
	RECORD_CHECKPOINT, /* what one table of spans needs of its state to run one chapter */
	RECORD_LONG_SPANS, /* the rows of one table that cross more than one cut */
	RECORD_PATH_INDEX, /* threads' lives, states that cross a cut, who sent segments */
	RECORD_SUM, /* what a reducer has added up */
	RECORD_KIND_COUNT,
};

/* Whether records of @kind are owned by a data file. The others are the whole trace set's. */
bool record_is_per_file(enum record_kind kind);

/* Hashes @value with @kind and its version. Keys and owners go to the store in this form. */
uint64_t record_hash(enum record_kind kind, uint64_t value);

/* Replaces the contents of @ret. */
bool record_get(struct store *store, enum record_kind kind, uint64_t key, struct buffer *ret);

/* Likewise, but also finds what this process has put and the store has not yet written. */
bool record_get_queued(struct store *store, enum record_kind kind, uint64_t key,
		       struct buffer *ret);

/* The owner of a record that outlasts any state of the trace, and so must say which it is of. */
#define RECORD_OWNER_INDEX 0

/* @owner is that, a data file's identity, or the trace set's fingerprint. */
void record_put(struct store *store, enum record_kind kind, uint64_t key, uint64_t owner,
		const struct buffer *data);

/* A part that several kinds have. */
void record_put_problems(struct buffer *out, const struct problems *problems);
void record_get_problems(struct varint_reader *in, struct problems *ret);

#endif
