/* The correction that puts each host's clock on that of a reference. */
#ifndef CTFFS_SYNC_CLOCK_FITS_H
#define CTFFS_SYNC_CLOCK_FITS_H

#include "model/correction.h"
#include "sync/host_clocks.h"

enum fit_outcome {
	FIT_BOUNDED,
	FIT_ONE_WAY, /* it has a line, but its error is not known */
	/* The rest are left as they are. */
	FIT_REFERENCE,
	FIT_NO_SEGMENTS, /* in common with the reference, or with a host that is fitted to it */
	FIT_NO_LINE,
};

struct clock_fit {
	/* Labels of traces. For FIT_NO_LINE, @reference is the host that no line joins it to. */
	const char *host, *reference;
	enum fit_outcome outcome;
	struct clock_line line; /* anchored at the host's first event */
	int64_t error; /* for FIT_BOUNDED */
};

static inline bool clock_fit_has_line(const struct clock_fit *fit)
{
	return fit->outcome < FIT_REFERENCE;
}

/* Zeroed ones are empty. They refer to no trace set. */
struct clock_fits {
	VECTOR(struct clock_fit) list; /* by host */
	struct arena arena;
};

/* Fills @fits, loading @clocks first. It can be interrupted. */
struct error *clock_fits_find(struct clock_fits *fits, struct host_clocks *clocks);
void clock_fits_deinit(struct clock_fits *fits);

/* Why the host is left as it is, or its fit is unsure; else NULL. The caller frees it. */
char *clock_fit_warning(const struct clock_fit *fit);

void clock_fits_encode(const struct clock_fits *fits, struct buffer *out);
void clock_fits_decode(struct clock_fits *fits, struct varint_reader *in);

#endif
