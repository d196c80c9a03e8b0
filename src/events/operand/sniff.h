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

#define SNIFF_SPLIT_ZIP \
	"a part of a split zip archive: join the parts with `zip -s 0 NAME.zip --out WHOLE.zip`"

/* What a file of this @name is, if it is no whole archive; NULL unless it is named as a part. */
const char *sniff_zip_part(const char *name);

static inline bool file_kind_is_archive(enum file_kind kind)
{
	return kind >= FILE_TAR;
}

#endif
