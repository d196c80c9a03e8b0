/* Writes indented JSON. In each function, @key is NULL for an array's item or the top value. */
#ifndef CTFFS_PARSER_JSON_EMIT_H
#define CTFFS_PARSER_JSON_EMIT_H

#include "base/buffer.h"

/* Zeroed but for @out, it is ready for one top value. */
struct emitter {
	struct buffer *out;
	unsigned int depth;
	unsigned int one_line_depth; /* where the outermost ONE_LINE value opened, or 0 */
	bool has_items; /* the innermost open value does */
	/* Called with each string that is not UTF-8, whose bad bytes are written as \xNN. */
	void (*on_bad_text)(struct emitter *emitter, const char *text);
};

enum layout { ONE_LINE, ITEM_A_LINE };

void emit_open(struct emitter *emitter, const char *key, char bracket, enum layout layout);
void emit_close(struct emitter *emitter, char bracket);

/* Writes nothing if @text is NULL. */
void emit_string(struct emitter *emitter, const char *key, const char *text);
void emit_bytes(struct emitter *emitter, const char *key, const char *text, size_t length);

/* NULL if @text is UTF-8. Else what a reader gets back in its place, which the caller frees. */
char *emit_respelled(const char *text);

/* @value fits in 64 bits, signed or unsigned. */
void emit_integer(struct emitter *emitter, const char *key, wide_int value);
void emit_raw(struct emitter *emitter, const char *key, const char *json);

/* Adds the properties of @object, which is JSON text or NULL, to the open object. */
void emit_properties_of(struct emitter *emitter, const char *object);

#endif
