#include "symbols/demangle.h"

#include <setjmp.h>

#include "base/buffer.h"
#include "base/limits.h"

/*
 * From libsupc++. __cxa_demangle() cannot be stopped, however long the name grows. This form of it
 * allocates nothing, so it is safe to jump out of.
 */
int __gcclibcxx_demangle_callback(const char *name, void (*put)(const char *, size_t, void *),
				  void *arg);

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

static bool try_demangling(const char *name, struct output *output)
{
	if (setjmp(output->too_long))
		return false;
	return __gcclibcxx_demangle_callback(name, put_piece, output) == 0;
}

const char *demangle(struct arena *arena, const char *symbol)
{
	const char *name = arena_strndup(arena, symbol, 1 + strcspn(symbol + 1, "@"));
	struct output output = { 0 };
	/* It would also take a C function `f` for the type float. */
	if (skip_prefix(name, "_Z") && try_demangling(name, &output))
		name = arena_strdup(arena, buffer_string(&output.text));
	buffer_deinit(&output.text);
	return name;
}
