/* Text that need not end with a NUL, and has none inside. It does not own its bytes. */
#ifndef CTFFS_BASE_TEXT_H
#define CTFFS_BASE_TEXT_H

#include "base/arena.h"
#include "base/varint.h"

struct text {
	const char *bytes; /* NULL if there is none */
	size_t length;
};

static inline struct text text_of(const char *string)
{
	return (struct text){ string, string ? strlen(string) : 0 };
}

static inline struct text text_in(const struct buffer *buffer)
{
	return (struct text){ buffer->data, buffer->length };
}

static inline bool text_equals(struct text a, struct text b)
{
	return a.length == b.length && (!a.length || memcmp(a.bytes, b.bytes, a.length) == 0);
}

static inline uint64_t text_hash(struct text text)
{
	return hash_bytes(0, text.length ? text.bytes : "", text.length);
}

/* The copy ends with a NUL, even if it is empty. */
static inline struct text text_copy(struct arena *arena, struct text text)
{
	return (struct text){ arena_strndup(arena, text.length ? text.bytes : "", text.length),
			      text.length };
}

static inline void text_put(struct buffer *out, struct text text)
{
	varint_put_bytes(out, text.bytes, text.length);
}

/* What text_put() wrote. It points into the bytes of @in. */
static inline struct text text_get(struct varint_reader *in)
{
	struct varint_reader bytes = varint_get_bytes(in);
	return (struct text){ (const char *)bytes.at, (size_t)(bytes.end - bytes.at) };
}

#endif
