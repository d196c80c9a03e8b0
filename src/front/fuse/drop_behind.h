/*
 * Drops a large file's pages from the page cache, just behind the first pass over it.
 *
 * Text is four times the size of its trace, and would push the trace itself out of memory. Dropping
 * costs an eighth of all CPU time, so it is only for files that could. Once anything that was
 * dropped is read again, the file is cached like any other.
 */
#ifndef CTFFS_FUSE_DROP_BEHIND_H
#define CTFFS_FUSE_DROP_BEHIND_H

#include <stdatomic.h>

#include "base/util.h"

/* A zeroed one is that of a file not read yet. Thread-safe. */
struct drop_behind {
	_Atomic uint64_t served; /* bytes */
	_Atomic uint64_t dropped; /* all before this offset */
	atomic_bool read_again;
};

struct byte_range {
	uint64_t offset, size;
};

/* From which size on a file is large, in a mount with that `cache=`. */
uint64_t drop_behind_least_size(size_t cache_size);

/* Notes a read of a large file, and returns what to drop now; mostly nothing. */
struct byte_range drop_behind_note_read(struct drop_behind *drop_behind, struct byte_range read);

#endif
