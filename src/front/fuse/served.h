/*
 * While following: what readers have been given of one file, to tell whether a later version still
 * has those bytes. Only the pieces that may have changed are rendered again for that.
 */
#ifndef CTFFS_FUSE_SERVED_H
#define CTFFS_FUSE_SERVED_H

#include "base/page_hashes.h"
#include "content/content.h"

struct served {
	/* Held for all that follows, and from a comparison until the inode has the new version. */
	pthread_mutex_t mutex;
	uint64_t generation, size; /* of the inode's version */
	struct content_pieces pieces;
	struct page_hashes pages;
};

struct served *served_create(void);
void served_destroy(struct served *served);

/* Notes bytes of the inode's version that are about to go to a reader. */
struct error *served_add(struct served *served, struct content *content, uint64_t offset,
			 size_t size, const char *bytes);

/* Whether @later, which has the fingerprint of the inode's version, has all those bytes too. */
struct error *served_match(struct served *served, struct content *later, bool *ret);

/* The inode's version is now @later, which @extends the one before or starts afresh. */
struct error *served_update(struct served *served, struct content *later, bool extends);

#endif
