/* Writes out the regular files of a tar or zip archive. */
#ifndef CTFFS_OPERAND_UNPACK_H
#define CTFFS_OPERAND_UNPACK_H

#include "base/error.h"
#include "base/problems.h"
#include "operand/sniff.h"

struct unpack_request {
	const char *path;
	uint64_t size;
	enum file_kind kind;
	const char *directory; /* absolute, and empty; nothing is written outside it */
	void (*show_progress)(uint64_t done, uint64_t total); /* or NULL */
	struct problems *problems; /* gets that it is cut, and what was left out */
};

/* Fails if the archive is corrupt, is past the limits, or does not fit. The caller cleans up. */
struct error *unpack(const struct unpack_request *request);

/* All of @data, or an error. */
struct error *unpack_write(int fd, const void *data, size_t size, uint64_t offset);

#endif
