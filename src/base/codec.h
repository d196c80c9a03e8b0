/* The compression and checksum schemes of CTF 1.8, by the numbers that packets give them. */
#ifndef CTFFS_BASE_CODEC_H
#define CTFFS_BASE_CODEC_H

#include "base/buffer.h"
#include "base/error.h"

enum { COMPRESSION_NONE, COMPRESSION_BZIP2, COMPRESSION_GZIP, COMPRESSION_XZ };
enum { ENCRYPTION_NONE, ENCRYPTION_AES };
enum { CHECKSUM_NONE, CHECKSUM_MD5, CHECKSUM_SHA1, CHECKSUM_CRC32 };

/* How the bytes between a packet's context and the end of its content are stored. */
struct storage {
	uint64_t compression;
	uint64_t encryption;
	uint64_t checksum_scheme;
	/* The checksum field: its value if it is an integer, else its bytes in order. */
	uint64_t checksum;
	unsigned int checksum_bits; /* 0 if the packet has no such field */
	const uint8_t *checksum_bytes;
};

static inline bool storage_is_plain(const struct storage *storage)
{
	return !(storage->compression | storage->encryption | storage->checksum_scheme);
}

/*
 * Verifies the stored bytes and appends what they hold to @out. Fails, naming the cause, on a
 * wrong checksum, on a scheme that is unknown, encrypted or not built in, on a damaged compressed
 * stream, and on one that expands past @limit bytes.
 */
struct error *storage_unpack(const struct storage *storage, const void *data, size_t size,
			     size_t limit, struct buffer *out);

/* These two are the reverse, for a @storage that storage_unpack() has accepted. */

/* Appends what is to be stored for @data. Equal data gives equal bytes. */
struct error *storage_compress(const struct storage *storage, const void *data, size_t size,
			       struct buffer *out);

#define LONGEST_DIGEST 20

struct digest {
	uint8_t bytes[LONGEST_DIGEST]; /* the most significant first */
	size_t size;
	uint64_t number; /* as an integer checksum field holds it */
};

/* Of the stored bytes. There must be a checksum scheme. */
struct digest storage_digest(const struct storage *storage, const void *data, size_t size);

#endif
