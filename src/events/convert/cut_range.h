/* The packets of a stream that a cut is made from. */
#ifndef CTFFS_CONVERT_CUT_RANGE_H
#define CTFFS_CONVERT_CUT_RANGE_H

#include "convert/cut_gaps.h"

struct cut_range {
	/*
	 * Those that overlap the window. A loss is a step in a counter from one packet to the next,
	 * so a loss that overlaps the window brings in both. So does a gap.
	 */
	struct packet_range packets;
	/* Those of them from the first to the last that is in the file. */
	struct packet_range in_file;
	struct cut_gaps gaps;
};

static inline void cut_range_deinit(struct cut_range *range)
{
	cut_gaps_deinit(&range->gaps);
}

/* The selected stream that @file holds. */
const struct selected_stream *stream_of_file(const struct selection *selection,
					     const struct data_file *file);

/* @ret needs cut_range_deinit() even if this fails. */
struct error *cut_range_find(const struct selection *selection, const struct data_file *file,
			     enum packet_form form, struct cut_range *ret);

/* What to take off the counters of discarded events, so that earlier losses are not told. */
uint64_t cut_range_discarded_before(const struct cut_range *range, const struct packet_list *list,
				    int64_t from);

#endif
