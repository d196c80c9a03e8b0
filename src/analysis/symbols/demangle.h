/* Symbols as the programmer wrote them. */
#ifndef CTFFS_SYMBOLS_DEMANGLE_H
#define CTFFS_SYMBOLS_DEMANGLE_H

#include "base/arena.h"

/*
 * @symbol, which is not empty, without its version. It stays mangled if it is not C++, or would
 * pass LIMIT_FUNCTION_NAME.
 */
const char *demangle(struct arena *arena, const char *symbol);

#endif
