/* Finds a binary and its debug files, and makes sure that they are the ones that were traced. */
#ifndef CTFFS_SYMBOLS_ELF_FILE_H
#define CTFFS_SYMBOLS_ELF_FILE_H

#include <elfutils/libdw.h>

#include "symbols/binary.h"
#include "symbols/sysroot.h"

struct elf_file {
	int fd;
	Elf *elf; /* NULL unless it is open */
	Dwarf *dwarf;
	char *path; /* within the sysroot */
	char *build_id; /* in hexadecimal; or NULL */
	uint64_t first_address, end_address; /* of its segments */
	bool is_relocatable; /* rather than a program that runs at a fixed address */
	char *image; /* its bytes, if it has no descriptor */
};

#define ELF_FILE_NONE ((struct elf_file){ .fd = -1 })

void elf_file_deinit(struct elf_file *file);

/* These four take a file that is not open, and leave it so if they fail. */

struct error *elf_file_open_binary(struct elf_file *file, const struct sysroot *sysroot,
				   const struct binary *binary);

/* Looks where GDB does. @own is the binary itself, and need not be open. */
bool elf_file_open_debug(struct elf_file *file, const struct sysroot *sysroot,
			 const struct binary *binary, const struct elf_file *own);

/* The symbols that a stripped binary keeps in .gnu_debugdata. To have none is no error. */
struct error *elf_file_open_mini_debug(struct elf_file *file, const struct elf_file *own);

/*
 * Gives @owner's DWARF the part that dwz has moved to another file, if there is one. After false
 * the attributes that refer to it have wrong values. libdw refuses a file of only strings.
 */
bool elf_file_attach_shared_dwarf(struct elf_file *owner, const struct sysroot *sysroot,
				  struct elf_file *file);

/* Each gives NULL if it has none, or is not open. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);
Dwarf *elf_file_dwarf(struct elf_file *file);

/* libdw 0.188 reads past a last string without a NUL. Ask once it has decompressed the sections. */
bool elf_file_has_whole_strings(const struct elf_file *file);

#endif
