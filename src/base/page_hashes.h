/*
 * Hashes of those pages of a file that have been read, to tell later whether it still has the same
 * bytes there. Pages may be added in any order, so whoever reads them anyway pays only for hashing.
 * A last page that is not whole is left out, since the file may grow. Thread-safe.
 */
#ifndef CTFFS_BASE_PAGE_HASHES_H
#define CTFFS_BASE_PAGE_HASHES_H

#include <pthread.h>

#include "base/error.h"
#include "base/varint.h"
#include "base/vector.h"

#define HASHED_PAGE_BYTES (4 * KIB)

/* 64 pages in a row, which makes 64 bytes of memory for each MiB of a file. */
struct page_group {
	uint64_t known; /* a bit for each page */
	uint64_t sum; /* of those pages' hashes */
};

struct page_hashes {
	pthread_mutex_t mutex;
	VECTOR(struct page_group) groups;
	uint64_t page_count;
};

/* Some bytes of a file, and how to read more of it. */
struct file_range {
	uint64_t offset, size;
	const void *data; /* NULL unless they have been read */
	uint64_t file_size;
	struct error *(*read)(void *file, uint64_t offset, size_t size, char *out);
	void *file;
};

void page_hashes_init(struct page_hashes *hashes);
void page_hashes_deinit(struct page_hashes *hashes);
void page_hashes_clear(struct page_hashes *hashes);
uint64_t page_hashes_count(struct page_hashes *hashes);

/* Adds the pages that @range touches, unless they are known. */
struct error *page_hashes_add(struct page_hashes *hashes, const struct file_range *range);

/* Whether there would be none to add. */
bool page_hashes_cover(struct page_hashes *hashes, const struct file_range *range);

/* Whether the known pages that @range touches, and the others of their groups, are as they were. */
struct error *page_hashes_match(struct page_hashes *hashes, const struct file_range *range,
				bool *ret);

void page_hashes_encode(struct page_hashes *hashes, struct buffer *out);

/* Takes each encoded group that has all the pages known here. They must be of the same bytes. */
void page_hashes_decode(struct page_hashes *hashes, struct varint_reader in);

#endif
