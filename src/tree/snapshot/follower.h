/* -o follow: a thread that takes a new snapshot whenever the trace has changed. */
#ifndef CTFFS_SNAPSHOT_FOLLOWER_H
#define CTFFS_SNAPSHOT_FOLLOWER_H

#include "snapshot/log.h"
#include "snapshot/snapshot.h"

struct follower;

/* Keeps @latest up to date, and adds its errors to @log. All three must outlive it. */
struct error *follower_start(const struct snapshot_options *options, struct latest_snapshot *latest,
			     struct log *log, struct follower **ret);

/* Waits for the thread, and frees @follower, which may be NULL. */
void follower_stop(struct follower *follower);

#endif
