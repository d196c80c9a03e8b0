#include "fuse/drop_behind.h"

#include <unistd.h>

/* Smaller files are cheap to keep, and likely to be read again. */
#define LARGE_IN_CACHES 16
#define LARGE_PART_OF_MEMORY 8

/* More than the kernel reads ahead of its reader. As much again is dropped at a time. */
#define KEPT_BEHIND (4 * MIB)

uint64_t drop_behind_least_size(size_t cache_size)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
	return LARGE_IN_CACHES * MIN(cache_size, memory / LARGE_PART_OF_MEMORY / LARGE_IN_CACHES);
}

struct byte_range drop_behind_note_read(struct drop_behind *drop_behind, struct byte_range read)
{
	uint64_t served = atomic_fetch_add(&drop_behind->served, read.size);
	uint64_t dropped = drop_behind->dropped;
	if (read.offset < dropped)
		drop_behind->read_again = true;
	bool from_the_start = read.offset <= served + KEPT_BEHIND;
	if (drop_behind->read_again || !from_the_start || read.offset < dropped + 2 * KEPT_BEHIND ||
	    !atomic_compare_exchange_strong(&drop_behind->dropped, &dropped, dropped + KEPT_BEHIND))
		return (struct byte_range){ 0 };
	return (struct byte_range){ dropped, KEPT_BEHIND };
}
