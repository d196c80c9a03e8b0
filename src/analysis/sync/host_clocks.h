/*
 * What TCP segments tell about the hosts of a snapshot, as they are mounted: whose clocks disagree,
 * and who sent what was received. Each is found when it is first loaded, and kept in the index.
 * Thread-safe. Traces are given by their index in trace_set.traces.
 */
#ifndef CTFFS_SYNC_HOST_CLOCKS_H
#define CTFFS_SYNC_HOST_CLOCKS_H

#include "sync/clock_hosts.h"
#include "sync/links.h"
#include "sync/matching.h"

struct clock_fits;

struct host_clocks {
	struct selection *selection; /* of all events */
	const struct meanings *meanings;
	struct clock_hosts hosts;
	struct segment_classes classes;
	const struct clock_fits *applied; /* by -o sync; else NULL */

	/* Valid after either load. */
	struct links links;
	uint64_t reversed; /* in all links; if 0, no clocks disagree */
	bool is_past_limit; /* of LIMIT_SEGMENT_EVENTS, so nothing is known */

	/* Private. */
	pthread_mutex_t mutex;
	atomic_bool has_links, has_senders;
	uint32_t *stream_traces; /* by rank */
	/*
	 * By host: one of those that it reaches over any links, and over links that are in order.
	 */
	uint32_t *network, *agreeing;
	VECTOR(struct segment_event) senders; /* by identity */
};

/* Reads only metadata. @applied, which may be NULL, must outlive the result. */
struct host_clocks *host_clocks_create(struct selection *selection, const struct meanings *meanings,
				       const struct clock_fits *applied);
void host_clocks_destroy(struct host_clocks *clocks);

static inline uint32_t host_clocks_of_stream(const struct host_clocks *clocks, size_t rank)
{
	return clocks->hosts.of_trace[clocks->stream_traces[rank]];
}

/* It does nothing with one host, or without network events. It can be interrupted. */
struct error *host_clocks_load(struct host_clocks *clocks);

/* Likewise, but being past the limit is an error. */
struct error *host_clocks_need_links(struct host_clocks *clocks);

/*
 * After a load: whether some segment between the hosts of two traces arrives before it is sent; or,
 * if they exchange none, whether they meet through other hosts and every such chain has one.
 */
bool host_clocks_disagree(const struct host_clocks *clocks, uint32_t trace, uint32_t other);

/* Likewise, but past the limit any two hosts may. */
static inline bool host_clocks_may_disagree(const struct host_clocks *clocks, uint32_t trace,
					    uint32_t other)
{
	return clocks->is_past_limit
		       ? clocks->hosts.of_trace[trace] != clocks->hosts.of_trace[other]
		       : host_clocks_disagree(clocks, trace, other);
}

/* Of what that depends on, for a prescan. */
static inline uint64_t host_clocks_doubt_hash(const struct host_clocks *clocks)
{
	return clocks->reversed << 1 | clocks->is_past_limit;
}

/*
 * Loads all that host_clocks_load() does, in the same pass, and the senders too. It also matches
 * what a host sends to itself, so it works with one host. Fails with EFBIG past LIMIT_SENDERS or
 * LIMIT_SEGMENT_EVENTS.
 */
struct error *host_clocks_load_senders(struct host_clocks *clocks);

struct segment_sender {
	uint32_t trace, stream; /* the second is a rank */
	int64_t time; /* later than the receiving, if the clocks disagree */
};

/* After that. False unless the segment was sent once and received once. */
bool host_clocks_sender(const struct host_clocks *clocks, struct segment_id id,
			struct segment_sender *ret);

#endif
