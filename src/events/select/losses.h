/* What the tracer says it lost, from the counters in packets. */
#ifndef CTFFS_SELECT_LOSSES_H
#define CTFFS_SELECT_LOSSES_H

#include "select/selection.h"

/* A counter this wide does not go half way round between two packets. */
#define WIDE_COUNTER_BITS 32

enum loss_kind { LOSS_EVENTS, LOSS_PACKETS, LOSS_KIND_COUNT };

struct loss {
	size_t stream; /* an index into selection.streams */
	uint32_t packet; /* the one that tells of it */
	enum loss_kind kind;
	uint64_t count; /* 0 if its size is unknown, which is only so for events */
	int64_t begin, end; /* as the packets give them, or TIME_NONE */
	/* The same two, the earlier first, and with the times of events where packets give none. */
	int64_t from, until;
};

struct losses {
	VECTOR(struct loss) list;
};

DEFINE_VECTOR_DEINIT(losses, list);

/* Those that overlap the selection, in time order. It does not wait for the whole index. */
struct error *losses_find(struct selection *selection, struct losses *ret);

struct loss_totals {
	uint64_t counts[LOSS_KIND_COUNT]; /* these stop at UINT64_MAX */
	bool has_unknown_size; /* so more events may be lost than are counted */
};

void loss_totals_add(struct loss_totals *totals, const struct loss *loss);

/* Whether the stream's packets have a counter that its tracer keeps. Its packets are found. */
bool stream_counts_losses(const struct stream_index *stream_index);

/* perf counts its losses, but its converter drops them and writes a counter that stays 0. */
bool trace_hides_losses(const struct trace *trace);

#endif
