/*
 * Decides what each packet of a cut holds. A packet's head tells its length and its end, so its
 * events are encoded once here, to learn those, before they are written.
 */
#ifndef CTFFS_CONVERT_CUT_PLAN_H
#define CTFFS_CONVERT_CUT_PLAN_H

#include "convert/cut_range.h"
#include "convert/cut_source.h"

/* What holds for all packets of one file's cut. */
struct cut_plan {
	struct selection *whole; /* the stream, at all times */
	const struct file *file;
	enum packet_form form;
	int64_t from, until;
	struct cut_range range;
	uint64_t discarded_before;
	/* The counted units of packets whose events may be copied without decoding them. */
	struct unit_list units;
	/* In order: earlier events, without which a reader's clock would miss some wraps. */
	VECTOR(struct stream_pos) pacers;
};

/* Where a cut of ctf/ is not exact. */
struct cut_flaws {
	uint64_t events_before, events_after;
	bool has_wrong_times;
};

struct cut_packet {
	uint32_t index; /* of the stream's packet that it is made from */
	bool is_copied; /* all its events, byte for byte */
	bool has_events; /* to encode: those that the cut keeps from @first to before @stop */
	struct resume_point first;
	struct stream_pos stop;
	uint64_t begin, end; /* in cycles */
	uint64_t content_bits; /* before any compression */
	uint64_t clock_before, clock_after; /* a reader's */
	size_t gaps_before; /* how many of the plan's */
	bool ends_at_gap, spans_gap; /* the one after it, and the one before */
	/* The cut's next packet is made from here on. */
	struct resume_point rest;
};

/* @plan needs cut_plan_deinit() even if this fails. */
struct error *cut_plan_init(struct cut_plan *plan, const struct selection *selection,
			    const struct data_file *original, enum packet_form form);
void cut_plan_deinit(struct cut_plan *plan);

/* What to give cut_plan_next() for the first packet. */
struct cut_packet cut_plan_start(const struct cut_plan *plan);

/* Turns @packet into the one after it, if @found. Adds to @flaws. */
struct error *cut_plan_next(const struct cut_plan *plan, struct cut_source *source,
			    struct cut_packet *packet, struct cut_flaws *flaws, bool *found);

/* Makes the source's cursor give the kept events from @from to before @stop, by the next. */
void cut_plan_start_events(const struct cut_plan *plan, struct cut_source *source,
			   const struct resume_point *from, struct stream_pos stop, int64_t until);
bool cut_plan_next_event(const struct cut_plan *plan, struct cut_source *source);

/* Starts @packet in the source's encoder. Its source packet must be loaded. */
void cut_plan_put_head(const struct cut_plan *plan, struct cut_source *source,
		       const struct cut_packet *packet);

#endif
