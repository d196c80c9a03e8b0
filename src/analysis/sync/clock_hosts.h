/* Which traces share a clock, because they are of one boot of one machine. Needs only metadata. */
#ifndef CTFFS_SYNC_CLOCK_HOSTS_H
#define CTFFS_SYNC_CLOCK_HOSTS_H

#include "meanings/meanings.h"

/* Hosts are numbered in order of name. */
struct clock_hosts {
	/* By host: the trace that names it, which is its kernel's if it has one. */
	VECTOR(const struct trace *) list;
	uint32_t *of_trace; /* by index in trace_set.traces */
};

void clock_hosts_init(struct clock_hosts *hosts, const struct meanings *meanings);
void clock_hosts_deinit(struct clock_hosts *hosts);

#endif
