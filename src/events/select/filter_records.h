/*
 * What the latest filters have selected of one run of blocks. It is one record of bounded size, so
 * the index does not grow with the number of filters that are tried. While following it is also
 * kept with the unit's index, which later snapshots take over. Not thread-safe.
 */
#ifndef CTFFS_SELECT_FILTER_RECORDS_H
#define CTFFS_SELECT_FILTER_RECORDS_H

#include "indexer/trace_index.h"

struct filter_record {
	struct trace_index *trace_index;
	const struct packet_unit *unit;
	const struct unit_index *unit_index;
	size_t run;
	struct buffer entries; /* the newest first: a key, and counted runs */
};

void filter_record_init(struct filter_record *record, struct trace_index *trace_index,
			const struct packet_unit *unit, const struct unit_index *unit_index,
			size_t run);
void filter_record_deinit(struct filter_record *record);

/* Adds to @ret the runs of the filter whose hash is @key; with lengths, if they are @measured. */
bool filter_record_find(const struct filter_record *record, uint64_t key, bool measured,
			struct block_runs *ret);

/* Of two that add to one record at once, one may be forgotten. Afterwards, save the index. */
void filter_record_add(struct filter_record *record, uint64_t key, bool measured,
		       const struct block_runs *runs);

#endif
