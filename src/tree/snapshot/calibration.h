/*
 * Completes the corrections that depend on the events: where each drift= starts, and the fits of
 * -o sync. They must be known before anything is indexed by time, so each is read from a snapshot
 * of its own, which is then dropped. The index remembers them for as long as no file changes.
 */
#ifndef CTFFS_SNAPSHOT_CALIBRATION_H
#define CTFFS_SNAPSHOT_CALIBRATION_H

#include "snapshot/snapshot.h"
#include "sync/clock_fits.h"
#include "trace/shift.h"

struct calibration {
	const struct snapshot_options *options;
	const struct found_traces *found;
	const struct store_options *index;
	struct shifts *shifts; /* those of the root */
};

/* Neither leaves a thread running or a database open, so a fork may follow. */
struct error *calibrate_drifts(const struct calibration *calibration);
struct error *calibrate_hosts(const struct calibration *calibration, struct clock_fits *ret);

#endif
