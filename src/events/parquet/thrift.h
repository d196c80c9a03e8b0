/* Writes Thrift's compact protocol, in which Parquet has its page headers and its footer. */
#ifndef CTFFS_PARQUET_THRIFT_H
#define CTFFS_PARQUET_THRIFT_H

#include "base/buffer.h"

enum thrift_type {
	THRIFT_TRUE = 1,
	THRIFT_FALSE = 2,
	THRIFT_I8 = 3,
	THRIFT_I32 = 5,
	THRIFT_I64 = 6,
	THRIFT_BINARY = 8,
	THRIFT_LIST = 9,
	THRIFT_STRUCT = 12,
};

/* In place of a field's id: the value is a list's element, or the outermost structure. */
#define THRIFT_BARE 0

/* Set @out, and zero the rest. */
struct thrift {
	struct buffer *out;
	unsigned int depth;
	unsigned int last_ids[8]; /* by depth */
};

/* Within a structure, each @id is 1 to 15 more than the one before. */
void thrift_begin(struct thrift *thrift, unsigned int id);
void thrift_end(struct thrift *thrift);

/* @count bare values follow. */
void thrift_list(struct thrift *thrift, unsigned int id, enum thrift_type type, size_t count);

void thrift_bool(struct thrift *thrift, unsigned int id, bool value);
void thrift_i8(struct thrift *thrift, unsigned int id, int8_t value);
void thrift_binary(struct thrift *thrift, unsigned int id, const void *data, size_t size);

/* Neither is ever negative here. */
void thrift_i32(struct thrift *thrift, unsigned int id, uint64_t value);
void thrift_i64(struct thrift *thrift, unsigned int id, uint64_t value);

/* With U+FFFD for what is not UTF-8. */
void thrift_string(struct thrift *thrift, unsigned int id, const char *text);

#endif
