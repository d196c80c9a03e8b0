/* The hosts of a trace set, and what a path may call each. Needs only metadata. Immutable. */
#ifndef CTFFS_SNAPSHOT_HOSTS_H
#define CTFFS_SNAPSHOT_HOSTS_H

#include "meanings/meanings.h"
#include "trace/stream_set.h"

struct host {
	/* As listed: its hostname, or else the shortest directory that means only this host. */
	const char *name;
	const char *hostname; /* escaped; NULL if its traces do not tell */
	struct stream_set set;
	VECTOR(struct stream *) streams;
	VECTOR(const struct trace *) traces;
	VECTOR(struct chunk *) chunks;
};

struct hosts {
	struct host *list;
	size_t count;
	struct map by_name;
	struct arena arena;
};

/* @trace_set must outlive them. */
struct hosts *hosts_create(const struct trace_set *trace_set, const struct meanings *meanings);
void hosts_destroy(struct hosts *hosts);

/*
 * The host with that hostname, or else with the traces in that directory. @name may have %XX for
 * any byte. Fails with ENOENT, also if it means several.
 */
struct error *hosts_find(const struct hosts *hosts, const char *name, const struct host **ret);

#endif
