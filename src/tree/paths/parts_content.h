/* An open file that is rendered in parts: Parquet, and whatever else is not one line an event. */
#ifndef CTFFS_PATHS_PARTS_CONTENT_H
#define CTFFS_PATHS_PARTS_CONTENT_H

#include "paths/node.h"
#include "rows/part_file.h"

/* Takes over @parts, even if it fails. Waits until their sizes are known. */
struct error *content_of_parts(const struct node *node, struct parts *parts, struct content **ret);

#endif
