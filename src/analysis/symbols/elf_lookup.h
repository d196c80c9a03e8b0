/* Names and source lines from a binary and its debug file, through elfutils. Not thread-safe. */
#ifndef CTFFS_SYMBOLS_ELF_LOOKUP_H
#define CTFFS_SYMBOLS_ELF_LOOKUP_H

#include "symbols/binary.h"
#include "symbols/sysroot.h"

struct elf_question {
	uint64_t offset; /* from where the binary was mapped */
	/* NULL until they are found. */
	const char *name, *source;
	uint64_t start; /* the offset of what has that name */
};

/*
 * Answers what it can of @questions, which are in the order of their offsets, in @arena. An error
 * tells why a file was of no use; the answers stand all the same.
 */
struct error *elf_look_up(const struct sysroot *sysroot, const struct binary *binary,
			  enum address_kind kind, struct elf_question *questions, size_t count,
			  struct arena *arena);

/* That of its first segment, as it was linked; ADDRESS_UNKNOWN if no file of it can be used. */
uint64_t elf_first_address(const struct sysroot *sysroot, const struct binary *binary);

#endif
