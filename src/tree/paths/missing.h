/* What to say of a name that is not in the tree. */
#ifndef CTFFS_PATHS_MISSING_H
#define CTFFS_PATHS_MISSING_H

#include "paths/node.h"

/* Whether @name is one that shells, editors and desktops look for in any directory, unasked. */
bool is_probe(const char *name);

/* Adds what may have been meant to @err, an ENOENT from node_find(), and returns it. */
struct error *offer_for_missing(const struct node *node, const char *path, struct error *err);

#endif
