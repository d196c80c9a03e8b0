/* What the names of two classes say of the spans between them. */
#ifndef CTFFS_ANALYSES_PAIR_NAMES_H
#define CTFFS_ANALYSES_PAIR_NAMES_H

#include "base/arena.h"

/* The words that both begin with, or else end with; or else "BEGIN..END". */
const char *pair_row_name(struct arena *arena, const char *begin, const char *end);

/*
 * Whether the last word of @name, in any case and but for a version, is one such as `start`, or
 * with @is_end one such as `stop`. If so, @ret is the length of what comes before it.
 */
bool pair_find_stem(const char *name, bool is_end, size_t *ret);

#endif
