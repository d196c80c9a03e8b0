/* The inside of a volume, for the files of this room alone. */
#ifndef CTFFS_PATHS_VOLUME_PRIVATE_H
#define CTFFS_PATHS_VOLUME_PRIVATE_H

#include "paths/volume.h"
#include "snapshot/log.h"
#include "snapshot/snapshot.h"
#include "sync/clock_fits.h"
#include "view/reader.h"

struct volume {
	struct root *root;
	struct rules *rules; /* or NULL */
	struct shifts shifts;
	struct clock_fits fits;
	struct index_context context;
	struct store_options index;
	bool wants_index;
	struct read_cache read_cache;
	struct log log;
	struct follower *follower; /* or NULL */
	struct snapshot_options snapshot_options;
	struct latest_snapshot latest;

	bool has_umask;
	pthread_mutex_t ownership_mutex;
	struct ownership ownership;
	uint64_t examined_generation; /* the last that the umask accounts for */
};

#endif
