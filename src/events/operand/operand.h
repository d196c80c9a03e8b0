/* Makes a root of whatever the user names as TRACE. */
#ifndef CTFFS_OPERAND_OPERAND_H
#define CTFFS_OPERAND_OPERAND_H

#include "trace/file.h"

struct operand {
	/* A directory, a metadata file, a data file or an archive. */
	const char *path;
	const char *metadata; /* to use in place of any other; or NULL */
	/* Told often how much of an archive is unpacked, and last that all is. May be NULL. */
	void (*show_progress)(uint64_t done, uint64_t total);
};

/* Errors name the operand. @ret may be set even on failure. */
struct error *operand_open(const struct operand *operand, struct root **ret);

#endif
