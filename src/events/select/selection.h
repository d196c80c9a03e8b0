/*
 * Some of the events of a mount: those of certain streams, in a range of keys, that pass a filter.
 *
 * Counting a selection finds its runs of blocks. Most are those of the trace index. Those of which
 * only some events are selected are narrowed: their totals are of the selected events alone. Under
 * a test on the class, a block may begin and end at events that are not selected. Thread-safe.
 */
#ifndef CTFFS_SELECT_SELECTION_H
#define CTFFS_SELECT_SELECTION_H

#include "select/narrowing.h"
#include "trace/stream_set.h"

struct criteria {
	const struct stream_set *streams; /* NULL for all. Its lists must outlive the selection */
	/* Both included. The whole range, and no other, takes in events without a clock. */
	int64_t from, until;
	const char *const *tests;
	size_t test_count;
	struct event_test *event_test; /* or NULL; to be prepared before the selection is used */
};

/* A stream of a selection. */
struct selected_stream {
	const struct stream_index *stream_index; /* valid once packets are found */
	const struct stream *stream;
	/*
	 * In order, none empty. @runs are there once counted, and may lack the lengths of lines.
	 * @measured_runs are there once measured, and have them; their blocks are the same.
	 */
	VECTOR(struct selected_run) runs, measured_runs;
	uint64_t event_count;
	int64_t first_key, last_key; /* if there are events */
};

/* The totals of one class in one run. Those of a table form a list, in order of stream and run. */
struct table_run {
	const uint8_t *class_totals; /* within the run's encoded totals */
	const struct selected_run *selected;
	uint32_t stream;
	uint32_t next; /* an index into selection.table_runs plus one, or 0 */
};

struct selection {
	atomic_uint references;
	struct trace_index *trace_index;
	int64_t from, until;
	struct filter *filter; /* or NULL */
	struct stream_set set;
	struct selected_stream *streams; /* like those of @set */
	size_t stream_count;

	atomic_bool lossless; /* losses_find() has found none */
	atomic_bool ctf2_hides_no_gap; /* conversion_for_ctf2() has found none */
	atomic_bool counted, measured;
	/* Valid once it is counted. */
	uint64_t event_count;
	uint64_t *table_counts; /* events, by table index */
	int64_t first_key, last_key; /* if there are events */
	atomic_size_t memory;
	/* Valid after selection_chain_table_runs(). */
	uint32_t *first_table_runs; /* by table index, like table_run.next */
	VECTOR(struct table_run) table_runs;
	struct chapters *chapters; /* see selection_chapters() */
	/* How its tables were used lately, from which readers of rows guess what is next. */
	atomic_uint tables_summed, last_table_read, tables_read_in_order;
	void (*destroy_chapters)(struct chapters *chapters); /* set with them */

	pthread_mutex_t mutex;
	VECTOR(struct block_runs) narrowed;
};

/* Decodes nothing. @trace_index must outlive the selection. */
struct error *selection_create(struct trace_index *trace_index, const struct criteria *criteria,
			       struct selection **ret);
struct selection *selection_get(struct selection *selection);
void selection_put(struct selection *selection);

/* Whether a window leaves only some of its keys. */
static inline bool selection_is_window(const struct selection *selection)
{
	return selection->from != INT64_MIN || selection->until != INT64_MAX;
}

/* False if a test rules out all of @stream, which is one of the selection's. */
static inline bool selection_has_stream(const struct selection *selection,
					const struct stream *stream)
{
	return !selection->filter || filter_accepts_stream(selection->filter, stream);
}

/* It now keeps @bytes more, which leaves that much less of the mount's cache for reading ahead. */
static inline void selection_add_memory(struct selection *selection, size_t bytes)
{
	selection->memory += bytes;
	selection->trace_index->context->selection_bytes += bytes;
}

/* Finds its blocks and counts its events, unless that is done. It can be interrupted. */
struct error *selection_count(struct selection *selection);

/* Likewise, and finds the lengths of its lines in the same pass. For readers of text. */
struct error *selection_measure(struct selection *selection);

/* Lists a measured selection's runs by table, so that one table's file reads only its totals. */
void selection_chain_table_runs(struct selection *selection);

/* The units that may have selected events, by stream, counted. */
struct error *selection_count_units(const struct selection *selection, struct unit_list *ret);

/*
 * Whether a packet overlaps the range of keys: by its own times, or by having an event there. Needs
 * only packets, and ignores the filter. It moves @reader, which is of the stream's packets.
 */
struct error *selection_overlaps(const struct selection *selection,
				 const struct selected_stream *stream, struct packet_reader *reader,
				 uint32_t packet, bool *ret);

/* The run's blocks, for block_next() with selected->unit->first_packet. They may be in @scratch. */
struct error *selection_blocks(const struct selection *selection,
			       const struct selected_run *selected, struct buffer *scratch,
			       struct varint_reader *ret);

/* By catalog class: those of @table, or of any if it is NULL, that may be selected. NULL is all. */
bool *selection_wanted(const struct selection *selection, const struct table *table);

#endif
