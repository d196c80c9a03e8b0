/* An open file of the tree: a size, and bytes that never change. Thread-safe. */
#ifndef CTFFS_CONTENT_CONTENT_H
#define CTFFS_CONTENT_CONTENT_H

#include <stdatomic.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

struct content;
struct snapshot;

/* Of each end of a file; see content_fingerprint(). */
#define FINGERPRINT_BYTES (16 * KIB)

/*
 * A version of a file is a series of pieces. Where two versions begin with pieces of equal hashes
 * and have equal fingerprints, they have the same bytes.
 */
struct content_piece {
	uint64_t end;
	uint64_t hash; /* of all that its bytes depend on */
};

struct content_pieces {
	VECTOR(struct content_piece) list;
};

DEFINE_VECTOR_DEINIT(content_pieces, list);

/* How one kind of open file gives its bytes. @file is what content_create() was given. */
struct content_ops {
	uint64_t (*size)(const void *file);
	/* As content_read(), with @size above 0. Several threads call it at once. */
	struct error *(*read)(void *file, uint64_t offset, size_t size, char *out);
	void (*destroy)(void *file);
	/* Optional; see content_fingerprint(). */
	struct error *(*fingerprint)(void *file, uint64_t size, uint64_t *ret);
	/* Optional; see content_key_at(). */
	struct error *(*key_at)(void *file, uint64_t offset, int64_t *ret);
	/* Optional; see content_list_pieces(). */
	void (*list_pieces)(const struct content *content, struct content_pieces *out);
};

struct content {
	uint64_t size;
	uint64_t generation; /* of its snapshot */
	int64_t modified;

	/* For @ops. */
	atomic_uint references;
	struct snapshot *snapshot;
	const struct content_ops *ops;
	void *file;
};

/* Takes over @file, and keeps @snapshot until that is destroyed. */
struct content *content_create(struct snapshot *snapshot, const struct content_ops *ops,
			       void *file);

/* For a file that is made whole in memory. Takes over @text. */
struct content *content_of_text(struct snapshot *snapshot, struct buffer *text);

struct content *content_get(struct content *content);
void content_put(struct content *content);

static inline void content_put_at(struct content **content)
{
	content_put(*content);
}

#define AUTO_CONTENT CLEANUP(content_put_at) struct content *

/* All @size bytes, which lie within the file, or an error. */
struct error *content_read(struct content *content, uint64_t offset, size_t size, char *out);

/*
 * The key of the event at @offset, which has been read; INT64_MIN before the first. Leaves @ret
 * alone if the kind of file cannot tell.
 */
struct error *content_key_at(struct content *content, uint64_t offset, int64_t *ret);

/*
 * A hash of the first @size bytes: if it differs between versions, the file has done more than
 * grow. Unless the kind of file has its own way, only both ends of them are read.
 */
struct error *content_fingerprint(struct content *content, uint64_t size, uint64_t *ret);

/* Adds its pieces in order. Of any bytes after them, nothing is known without reading. */
void content_list_pieces(const struct content *content, struct content_pieces *out);

/*
 * A list_pieces for events or packets in order. They carry their times, so while they are only
 * added, any that came in between would shift the end and change the fingerprint.
 */
void content_list_as_events(const struct content *content, struct content_pieces *out);

/* How many bytes two versions have in pieces that they share. */
uint64_t content_pieces_shared(const struct content_pieces *a, const struct content_pieces *b);

#endif
