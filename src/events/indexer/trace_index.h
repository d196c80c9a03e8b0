/*
 * The index of a trace set, filled as it is needed. First it is scanned, which finds the packets of
 * all streams. Then each unit that someone asks about is decoded, to find its blocks. Thread-safe.
 * Whatever may take long can be interrupted, and keeps what it had done.
 */
#ifndef CTFFS_INDEXER_TRACE_INDEX_H
#define CTFFS_INDEXER_TRACE_INDEX_H

#include "indexer/unit_index.h"

/* Where a data file's packets are in its stream's list. Those of other files may lie between. */
struct packet_range {
	uint32_t first, end;
};

struct trace_index {
	struct index_context *context;
	struct trace_set *trace_set;
	struct line_formats *formats;
	/* False in later snapshots of a growing trace, whose records would soon be outdated. */
	bool stores;

	atomic_bool scanned;
	/* The rest is valid once it is scanned. */
	struct stream_index *stream_indexes; /* by stream rank */
	struct packet_range *ranges_by_file; /* by data_file.index */
	int64_t origin; /* the time of the first event, or TIME_NONE */
	/*
	 * Of all that the events depend on: data files, metadata with its clocks, and SCAN_VERSION.
	 * It differs between copies of a trace, so it is for keys and never for output.
	 */
	uint64_t fingerprint;
	uint32_t block_bytes; /* of input, in each block */
	uint64_t total_bytes; /* of all units */
	_Atomic uint64_t indexed_bytes; /* of those that have an index */

	pthread_mutex_t scan_mutex;
	struct file_packets *packets_by_file; /* by data_file.index */
	bool *has_packets; /* likewise: what an interrupted scan had done */
	pthread_mutex_t parts_mutex; /* over the parts of wide units */
	pthread_mutex_t flush_mutex; /* over the task that writes to the store */
	struct task flush;
	pthread_mutex_t walked_mutex;
	struct problems walked; /* damage that was met outside of indexing */
};

/* @context and @trace_set must outlive it. */
struct trace_index *trace_index_create(struct index_context *context, struct trace_set *trace_set);
void trace_index_destroy(struct trace_index *trace_index);

/* Scans, unless that is done. */
struct error *trace_index_find_packets(struct trace_index *trace_index);

/* Scans a new snapshot by going on from @earlier, and takes over unit indexes that still hold. */
struct error *trace_index_find_packets_after(struct trace_index *trace_index,
					     struct trace_index *earlier);

/* Adds the units that have a stream's packets from @first to before @end, in order. */
void trace_index_list_units(struct trace_index *trace_index,
			    const struct stream_index *stream_index, uint32_t first, uint32_t end,
			    struct unit_list *out);

/* Afterwards packet_unit_index() of each unit has its blocks and counts. Measures no text. */
struct error *trace_index_count(struct trace_index *trace_index, struct packet_unit *const *units,
				size_t count);

/* Likewise, and it has the lengths of lines too. The blocks begin and end at the same events. */
struct error *trace_index_measure(struct trace_index *trace_index, struct packet_unit *const *units,
				  size_t count);

/*
 * Records that are derived from the whole trace set, once its packets are found. @hash need only
 * tell those of one kind apart, and cover what they depend on besides the fingerprint. A record
 * lasts while the index describes this state of the trace, but may go missing at any time: without
 * a store, or while following, nothing is kept and nothing is found.
 *
 * Getting replaces the contents of @ret. Putting queues a copy; after a pass that has put some,
 * call trace_index_save_soon(), so that other processes see them before this one ends.
 */
bool trace_index_get_record(struct trace_index *trace_index, enum record_kind kind, uint64_t hash,
			    struct buffer *ret);
void trace_index_put_record(struct trace_index *trace_index, enum record_kind kind, uint64_t hash,
			    const struct buffer *data);

/* Whether such records are kept. */
bool trace_index_keeps_records(const struct trace_index *trace_index);

/* Starts to write what is known so far, in the background. */
void trace_index_save_soon(struct trace_index *trace_index);

/* For one who often asks in vain: it does not wait for what is queued to be written. */
bool trace_index_get_written_record(struct trace_index *trace_index, enum record_kind kind,
				    uint64_t hash, struct buffer *ret);

/* Scans, and measures every unit. */
struct error *trace_index_measure_all(struct trace_index *trace_index);

/* Waits until what is known so far is in the store. */
void trace_index_flush(struct trace_index *trace_index);

/* For block_next(): the blocks of one run of an index of @unit. They may be put in @scratch. */
struct error *trace_index_blocks(struct trace_index *trace_index, const struct packet_unit *unit,
				 const struct unit_index *unit_index, size_t run,
				 struct buffer *scratch, struct varint_reader *ret);

/*
 * The key of the last event, or TIME_NONE. It measures the last unit of each stream, since a window
 * that counts from the end is mostly read as text next.
 */
struct error *trace_index_last_key(struct trace_index *trace_index, int64_t *ret);

/* Takes note of any damage among @problems, which a walk met that makes no index. */
void trace_index_note_damage(struct trace_index *trace_index, const struct problems *problems);

/*
 * Adds problems, among which is damage if any is known: from indexing, from other walks, or noted
 * by an earlier run. They are examples, perhaps repeated, and not for counting.
 */
void trace_index_known_damage(struct trace_index *trace_index, struct problems *ret);

/* How many problems are known without decoding: from opening, or noted by an earlier run. */
uint64_t trace_index_known_problems(const struct trace_set *trace_set, struct store *store);

/* Like stream_index_mismatch(), where the stream is not known. */
static inline struct error *trace_index_mismatch(void)
{
	return error_create(EIO, "the trace no longer matches its index");
}

#endif
