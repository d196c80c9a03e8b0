/* An executable or a library as a trace describes it, and a symbol in one. */
#ifndef CTFFS_SYMBOLS_BINARY_H
#define CTFFS_SYMBOLS_BINARY_H

#include "base/arena.h"
#include "base/map.h"
#include "base/text.h"
#include "base/vector.h"

#define ADDRESS_UNKNOWN UINT64_MAX

struct binary {
	int64_t first_reported; /* the time of that event */
	uint64_t key; /* a hash of the rest */
	const char *path; /* on the traced machine */
	const char *build_id; /* in hexadecimal; or NULL */
	const char *debug_link; /* the name of its debug file; or NULL */
	uint32_t debug_crc;
	uint64_t size;
	bool size_is_of_file, size_is_exact;
	bool lacks_build_id; /* rather than that the trace does not tell it */
};

enum address_kind {
	ADDRESS_NONE,
	ADDRESS_OF_FUNCTION,
	ADDRESS_IN_CODE,
	ADDRESS_OF_RETURN, /* it stands for the call just before it */
	ADDRESS_IN_DATA,
	ADDRESS_KIND_COUNT,
};

struct symbol {
	struct text name; /* empty for data that no symbol table has */
	struct text binary, source; /* either may be empty */
	bool is_in_table; /* rather than named by its binary and offset */
	uint64_t offset; /* then: of the address, from the symbol's start */
};

#endif
