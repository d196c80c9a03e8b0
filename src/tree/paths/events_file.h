/* A file with one line an event, in any of the text formats: NAME.txt, .csv, .tsv or .jsonl. */
#ifndef CTFFS_PATHS_EVENTS_FILE_H
#define CTFFS_PATHS_EVENTS_FILE_H

#include "paths/node.h"

struct extension;

/* Cuts the extension off @name, and returns it; NULL if @name has none of the four. */
const struct extension *cut_extension(char *name);

/* Ends a lookup with the file of @node's events: those of @table, or all if that is NULL. */
struct error *node_become_events_file(struct node *node, const struct extension *extension,
				      struct table *table);

/* Ends a lookup that has narrowed @node: NAME.EXT is its events, and plain NAME the tree again. */
struct error *node_become_narrowed(struct node *node, const struct extension *extension);

/* As listing_add_path(), once for each extension. */
void listing_add_events_files(struct listing *listing, const char *path);

#endif
