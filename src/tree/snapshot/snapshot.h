/*
 * The traces at one moment, with their index and the selections made of them lately. A plain mount
 * has one; under -o follow there is one after another, numbered by generation. Thread-safe, and
 * shared by counting references.
 *
 * While a trace grows, a file that merges streams shows events only up to the watermark: the last
 * key before any that a stream still being written could yet deliver. So it grows only at its end.
 */
#ifndef CTFFS_SNAPSHOT_SNAPSHOT_H
#define CTFFS_SNAPSHOT_SNAPSHOT_H

#include "analyses/registry.h"
#include "snapshot/hosts.h"
#include "snapshot/lru.h"
#include "sync/host_clocks.h"
#include "trace/search.h"

struct snapshot_options {
	struct root *root;
	struct index_context *context;
	bool growing;
	size_t cache_limit; /* bytes for each kind of shared object, while nobody uses them */
	struct engine_options engine_options;
	const struct clock_fits *fits; /* that -o sync has applied; else NULL */
};

struct snapshot {
	atomic_uint references;
	uint64_t generation;
	struct trace_set *trace_set;
	struct trace_index *trace_index;
	struct engine_options engine_options;
	const struct clock_fits *fits;
	uint64_t files_hash; /* of the search that it was taken from */

	/* While growing: when it was taken and each data file last changed, by monotonic_ns(). */
	int64_t taken;
	int64_t *changed;
	/* The last key that earlier snapshots may have shown in merged files. */
	int64_t least_watermark;
	/*
	 * Since this generation, events have only been added, and the others' lines are the same.
	 */
	uint64_t only_added_since;

	pthread_mutex_t mutex; /* over the caches */
	size_t cache_limit;
	VECTOR(struct lru) caches; /* one for each lru_ops met so far */
	/* Each is made when it is first needed. */
	struct meanings *meanings;
	struct hosts *hosts;
	struct host_clocks *host_clocks;
	struct schedule *schedule;
	struct engine *engine;
};

/* Reads the metadata of what a search @found. It reuses what it can of @earlier, unless NULL. */
struct error *snapshot_take(const struct snapshot_options *options,
			    const struct found_traces *found, struct snapshot *earlier,
			    struct snapshot **ret);
struct snapshot *snapshot_get(struct snapshot *snapshot);
void snapshot_put(struct snapshot *snapshot);

static inline void snapshot_put_at(struct snapshot **snapshot)
{
	snapshot_put(*snapshot);
}

#define AUTO_SNAPSHOT CLEANUP(snapshot_put_at) struct snapshot *

/*
 * For what is worth sharing among the files of a snapshot: lru_get() on the snapshot's cache for
 * @ops. Release @ret before the snapshot.
 */
struct error *snapshot_share(struct snapshot *snapshot, const struct lru_ops *ops,
			     const struct buffer *key, const void *arg, void **ret);

/* A shared selection. Release @ret before the snapshot. */
struct error *snapshot_select(struct snapshot *snapshot, const struct criteria *criteria,
			      struct selection **ret);

static inline void selection_put_at(struct selection **selection)
{
	selection_put(*selection);
}

#define AUTO_SELECTION CLEANUP(selection_put_at) struct selection *

/* These last as long as the snapshot, and need only metadata. */
const struct meanings *snapshot_meanings(struct snapshot *snapshot);
const struct hosts *snapshot_hosts(struct snapshot *snapshot);
struct engine *snapshot_engine(struct snapshot *snapshot);

/* The same engine, once it is loaded. This waits for the index, and can be interrupted. */
struct error *snapshot_load_engine(struct snapshot *snapshot, struct engine **ret);

/* Appends the tables that spans/ lists. It may wait for the index. */
struct error *snapshot_listed_spans(struct snapshot *snapshot, struct span_tables *ret);

/* It lasts as long as the snapshot, and is not loaded yet. While growing, this may wait. */
struct error *snapshot_host_clocks(struct snapshot *snapshot, struct host_clocks **ret);

/* INT64_MAX unless growing. It may wait for packets to be found. */
struct error *snapshot_watermark(struct snapshot *snapshot, int64_t *ret);

/* Whether some file that had packets in @earlier is not there, or has none. */
bool snapshot_loses_files(const struct snapshot *snapshot, const struct snapshot *earlier);

/* Whether a stream that was holding the watermark back has had nothing new for too long since. */
bool snapshot_has_newly_quiet_stream(const struct snapshot *snapshot);

/* Where new requests get their snapshot, while a follower replaces it. */
struct latest_snapshot {
	pthread_mutex_t mutex;
	struct snapshot *snapshot;
};

/* With a reference of the caller's. */
struct snapshot *latest_snapshot_get(struct latest_snapshot *latest);

/* Takes a reference to @later, which is of the next generation. */
void latest_snapshot_replace(struct latest_snapshot *latest, struct snapshot *later);

#endif
