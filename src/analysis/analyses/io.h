/* spans/io: the calls that read, write, splice or sync a descriptor, each with its file. */
#ifndef CTFFS_ANALYSES_IO_H
#define CTFFS_ANALYSES_IO_H

#include "engine/run.h"

extern const struct tracker io_tracker;

struct transfer {
	bool is_read, is_write; /* a splice is a write if its row names its destination */
	int64_t bytes; /* ID_NONE if it failed, or does not say */
};

/* Of a row that is not stored. */
struct transfer io_row_transfer(const struct span_row *row);

#endif
