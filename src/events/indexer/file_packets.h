/* The packets of one file: the first level of the index. */
#ifndef CTFFS_INDEXER_FILE_PACKETS_H
#define CTFFS_INDEXER_FILE_PACKETS_H

#include "base/varint.h"
#include "indexer/index_context.h"
#include "trace/carried_clock.h"
#include "trace/packet_list.h"
#include "trace/trace_set.h"

/* Since the snapshot before. A file is as good as new if its packets had to be found again. */
enum file_change { FILE_IS_NEW, FILE_HAS_GROWN, FILE_IS_UNCHANGED };

struct file_packets {
	/* A hash that stands for the file in records' keys, and as their owner. Growth keeps it. */
	uint64_t identity;
	struct buffer packets; /* encoded, with the ids of their classes as sources */
	atomic_uint *sharers; /* of those bytes, among snapshots; NULL unless growing */
	struct packet_code last;
	size_t packet_count;
	struct stretches stretches; /* of the last packet, if that has no size */
	struct problems problems;
	/* Where finding packets goes on if the file grows. */
	uint64_t next_offset, last_size;
	struct carried_clock clock;
	/* Some packet may read differently once the file or its metadata has grown. */
	bool provisional;
	bool ends_in_gap; /* damage after its last packet may have cost events */
	enum file_change change;
};

/*
 * Goes on from @earlier, if @data_file only grew since @earlier_file had it; else takes the packets
 * from the store of @context, or finds them and keeps them there. That and the earlier ones may be
 * NULL.
 */
struct error *file_packets_obtain(struct file_packets *file_packets, struct data_file *data_file,
				  bool growing, struct index_context *context,
				  const struct data_file *earlier_file,
				  const struct file_packets *earlier);
void file_packets_deinit(struct file_packets *file_packets);

/* Stores the record again if the file's digest has more pages now. One thread at a time. */
void file_packets_save_digest(const struct file_packets *file_packets,
			      const struct data_file *data_file, bool growing, struct store *store);

/* Adds its packets from the one at @first on to @out. Their min_key is yet to be set. */
void file_packets_unpack(const struct file_packets *file_packets, struct data_file *data_file,
			 size_t first, struct encoded_packets *out);

#endif
