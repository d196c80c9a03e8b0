/* Text that is known before any event, padded so that it is copied without a call. */
#ifndef CTFFS_FORMAT_LITERAL_H
#define CTFFS_FORMAT_LITERAL_H

#include "base/arena.h"
#include "base/buffer.h"

#define COPY_STRIDE ((size_t)32)

struct literal {
	const char *text;
	size_t length;
};

/* Moves the contents of @text into @arena. */
static inline struct literal literal_take(struct arena *arena, struct buffer *text)
{
	static const char nothing[COPY_STRIDE];
	struct literal literal = { nothing, text->length };
	if (text->length)
		literal.text = memcpy(arena_alloc(arena, text->length + COPY_STRIDE), text->data,
				      text->length);
	text->length = 0;
	return literal;
}

/* One instruction with AVX, where memcpy() would make two. */
static ALWAYS_INLINE void copy_stride(char *to, const void *from)
{
	typedef char stride __attribute__((vector_size(COPY_STRIDE), aligned(1), may_alias));
	*(stride *)to = *(const stride *)from;
}

/* Reads and writes up to COPY_STRIDE bytes more than @length. */
static ALWAYS_INLINE char *put_padded(char *at, const void *text, size_t length)
{
	copy_stride(at, text);
	for (size_t done = COPY_STRIDE; unlikely(done < length); done += COPY_STRIDE)
		copy_stride(at + done, (const char *)text + done);
	return at + length;
}

/* stpcpy() without the NUL, and without a call if @text is a constant. */
static ALWAYS_INLINE char *put_text(char *at, const char *text)
{
	size_t length = strlen(text);
	return (char *)memcpy(at, text, length) + length;
}

static inline char *put_literal(char *at, struct literal literal)
{
	return put_padded(at, literal.text, literal.length);
}

#endif
