/*
 * A zip file's end record. Without one libarchive reads the file from its start, and if that stops
 * between two members it says nothing. Nor does it look at the number of parts.
 */
#ifndef CTFFS_OPERAND_ZIP_END_H
#define CTFFS_OPERAND_ZIP_END_H

#include <stdint.h>

enum zip_end { ZIP_END_MISSING, ZIP_END_OF_WHOLE, ZIP_END_OF_LAST_PART };

enum zip_end zip_find_end(int fd, uint64_t file_size);

#endif
