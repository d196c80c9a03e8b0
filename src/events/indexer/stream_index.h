/* A stream's packets in order, cut into units. */
#ifndef CTFFS_INDEXER_STREAM_INDEX_H
#define CTFFS_INDEXER_STREAM_INDEX_H

#include <errno.h>

#include "indexer/packet_unit.h"

struct stream_index {
	const struct stream *stream;
	struct packet_list list;
	struct encoded_packets *packets; /* those of @list */
	VECTOR(struct packet_unit) units;
	/* Of its first event; TIME_NONE if it has no events or no clock. */
	int64_t first_time;
	/* While it grows: no event so far has a later key, and none to come an earlier one. */
	int64_t latest_key;
	bool is_orderly; /* see packets_are_orderly() */
	uint32_t kept_count; /* of its first packets, which are as in the snapshot before */
};

/* @packets_by_file go by data_file.index. */
struct error *stream_index_init(struct stream_index *stream_index, const struct stream *stream,
				const struct file_packets *packets_by_file, bool growing);
void stream_index_deinit(struct stream_index *stream_index);

/* A step of its own, since the origin and the width follow from all streams. */
void stream_index_cut_units(struct stream_index *stream_index, const struct unit_cutter *cutter,
			    uint32_t width);

/* The packets that may have keys from @from to @until, both included: @first to before @end. */
void stream_index_find_packets(const struct stream_index *stream_index, int64_t from, int64_t until,
			       uint32_t *first, uint32_t *end);

/* Adds the units or parts that have packets @first to before @end. One thread at a time. */
void stream_index_list_units(const struct stream_index *stream_index,
			     const struct unit_cutter *cutter, uint32_t first, uint32_t end,
			     struct unit_list *out);

/* As info/packets.csv and the index have it. */
struct packet_row stream_index_packet_row(const struct stream_index *stream_index,
					  const struct packet *packet);

/* For a stream whose events are not as they were when it was indexed. */
static inline struct error *stream_index_mismatch(const struct stream_index *stream_index)
{
	return error_create(EIO, "stream %s no longer matches its index",
			    stream_index->stream->name);
}

#endif
