/* Walks events and turns them into blocks and spans. One thread's. */
#ifndef CTFFS_SCAN_SIZER_H
#define CTFFS_SCAN_SIZER_H

#include "format/meter.h"
#include "scan/span.h"

struct sizer {
	/* The caller starts its walks, and may narrow them. */
	struct walker walker;
	/* If set, only the events that it accepts count. */
	accept_fn *accept;
	void *arg;
	struct span_builder builder;

	struct meter meter;
	struct buffer sums;
};

/* Spans are added to @spans, the last of them by sizer_deinit(). */
void sizer_init(struct sizer *sizer, struct catalog *catalog, const struct route *route,
		int64_t origin, uint32_t first_packet, struct spans *spans);
void sizer_deinit(struct sizer *sizer);

/* Sizes the rest of the walk. It can be interrupted. */
struct error *sizer_run(struct sizer *sizer);

#endif
