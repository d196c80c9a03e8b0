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
	uint64_t count;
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

#endif
