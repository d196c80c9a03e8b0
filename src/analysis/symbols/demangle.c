#include "symbols/demangle.h"

#include <setjmp.h>

/* Leaves out libiberty.h, whose xmalloc() and the like clash with ours. */
#define LIBIBERTY_H
#include <libiberty/demangle.h>

#include "base/buffer.h"
#include "base/limits.h"

struct output {
	struct buffer text;
	jmp_buf too_long;
};

static void put_piece(const char *piece, size_t length, void *arg)
{
	struct output *output = arg;
	if (output->text.length + length > LIMIT_FUNCTION_NAME)
		longjmp(output->too_long, 1);
	buffer_append(&output->text, piece, length);
}

/* Only this form can be stopped when a name grows too long: it allocates nothing. */
static bool try_demangling(const char *name, struct output *output)
{
	if (setjmp(output->too_long))
		return false;
	return cplus_demangle_v3_callback(name, DMGL_PARAMS, put_piece, output);
}

const char *demangle(struct arena *arena, const char *symbol)
{
	const char *name = arena_strndup(arena, symbol, 1 + strcspn(symbol + 1, "@"));
	struct output output = { 0 };
	if (try_demangling(name, &output))
		name = arena_strdup(arena, buffer_string(&output.text));
	buffer_deinit(&output.text);
	return name;
}
