/*
 * Names the functions and variables of binaries, for all snapshots of a mount. An answer stands for
 * good, whatever becomes of the file. Thread-safe.
 */
#ifndef CTFFS_SYMBOLS_SYMBOLIZER_H
#define CTFFS_SYMBOLS_SYMBOLIZER_H

#include "base/error.h"
#include "symbols/binary.h"

struct symbolizer;

struct symbolizer_options {
	const char *sysroot; /* or NULL */
	const char *mount_point; /* absolute and resolved; or NULL */
	/* Is told once of each binary that cannot be used. */
	void (*complain)(void *arg, const char *message);
	void *arg;
};

/* Opens no binary. */
struct error *symbolizer_create(const struct symbolizer_options *options, struct symbolizer **ret);
void symbolizer_destroy(struct symbolizer *symbolizer);

/* Passes @message on, unless it has done so before. */
void symbolizer_complain(struct symbolizer *symbolizer, const char *message);

/* Sets @ret to the address that @binary was linked for, if a file tells it. Can be interrupted. */
struct error *symbolizer_first_address(struct symbolizer *symbolizer, const struct binary *binary,
				       uint64_t *ret);

/*
 * Fills @ret with the symbols at @offsets of @binary, which ascend. They last as long as the
 * symbolizer. It fails only if it is interrupted.
 */
struct error *symbolizer_resolve(struct symbolizer *symbolizer, const struct binary *binary,
				 enum address_kind kind, const uint64_t *offsets, size_t count,
				 const struct symbol **ret);

#endif
