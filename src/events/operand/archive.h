/* An archive as a root: a directory of the cache, where it is unpacked once. */
#ifndef CTFFS_OPERAND_ARCHIVE_H
#define CTFFS_OPERAND_ARCHIVE_H

#include "operand/sniff.h"
#include "trace/file.h"

/* The directory stays in the cache until the root is closed. @show_progress may be NULL. */
struct error *archive_open_root(const char *path, enum file_kind kind,
				void (*show_progress)(uint64_t done, uint64_t total),
				struct root **ret);

#endif
