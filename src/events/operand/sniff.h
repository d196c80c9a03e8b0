/* What kind of file an operand is, by its first bytes. */
#ifndef CTFFS_OPERAND_SNIFF_H
#define CTFFS_OPERAND_SNIFF_H

#include "base/buffer.h"

/* Enough to get past a licence at the top of metadata. */
#define SNIFF_BYTES (64 * KIB)

enum file_kind {
	FILE_UNKNOWN, /* a data stream need not start with anything in particular */
	FILE_PACKETS,
	FILE_METADATA,
	FILE_FOREIGN, /* known to be nothing that we read */
	FILE_TAR,
	FILE_ZIP,
	FILE_GZIP,
	FILE_COMPRESSED, /* in another way */
};

struct sniffed {
	enum file_kind kind;
	const char *what; /* completes "it is"; for FILE_FOREIGN, with what to do */
};

struct sniffed sniff(const char *name, const struct buffer *start);

static inline bool file_kind_is_archive(enum file_kind kind)
{
	return kind >= FILE_TAR;
}

#endif
