/* Takes over a stream's packets from the snapshot before, so that only new ones are ordered. */
#ifndef CTFFS_INDEXER_STREAM_GROWTH_H
#define CTFFS_INDEXER_STREAM_GROWTH_H

#include "indexer/stream_index.h"

/*
 * As stream_index_init() while growing, and with the same result. It goes on from @earlier if the
 * stream has only grown at its end since, and its packets are in the order of its files.
 */
struct error *stream_index_init_after(struct stream_index *stream_index,
				      const struct stream *stream,
				      const struct file_packets *packets_by_file,
				      const struct stream_index *earlier);

/* Before it is cut into units: takes those of @earlier that still hold, if the origin does. */
void stream_index_keep_units(struct stream_index *stream_index, const struct stream_index *earlier);

#endif
