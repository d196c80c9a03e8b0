/*
 * A cut leaves damage out, so it tells of it as a tracer tells of a loss. One packet ends at the
 * last event before the gap, the next begins at the first event after it, and between them a
 * sequence number is skipped or the counter of discarded events rises.
 */
#ifndef CTFFS_CONVERT_CUT_GAPS_H
#define CTFFS_CONVERT_CUT_GAPS_H

#include "convert/cut_layout.h"
#include "select/selection.h"

struct cut_gap {
	int64_t after_key; /* of the last event before it, or INT64_MIN */
	int64_t from, until; /* its times, within the window */
	/* The stream's packets that the cut's two packets around it are made from. */
	uint32_t packet, next_packet;
	/* What it and the gaps before it add to the counters of later packets. */
	uint64_t sequence, discarded;
	/* Likewise for the empty packet that spans the gap, where there are no sequence numbers. */
	uint64_t discarded_within;
};

/* Those of one stream that overlap the window, in order. */
struct cut_gaps {
	VECTOR(struct cut_gap) list;
	bool are_untold; /* there are some, but packets cannot tell of them; @list is empty */
	struct packet_range packets; /* around them */
};

DEFINE_VECTOR_DEINIT(cut_gaps, list);

/* @stream is an index into selection.streams. @ret needs cut_gaps_deinit() even if this fails. */
struct error *cut_gaps_find(const struct selection *selection, size_t stream, enum packet_form form,
			    struct cut_gaps *ret);

/* Whether the packets of @stream can tell of gaps in @form. */
bool cut_gaps_can_be_told(const struct stream *stream, enum packet_form form);

#endif
