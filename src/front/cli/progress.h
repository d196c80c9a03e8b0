/* A progress bar on stderr, if that is a terminal, while this thread unpacks or indexes. */
#ifndef CTFFS_CLI_PROGRESS_H
#define CTFFS_CLI_PROGRESS_H

#include "paths/volume.h"

struct progress {
	struct volume *volume; /* NULL without a terminal */
	int64_t next_draw;
};

void progress_begin(struct progress *progress, struct volume *volume);

/* Leaves the full bar on its line if @keep, and else clears it. */
void progress_end(struct progress *progress, bool keep);

/* For volume_options.show_unpacking. It clears the line once @done is @total. */
void progress_show_unpacking(uint64_t done, uint64_t total);

#endif
