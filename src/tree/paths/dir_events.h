/* What events/ and parquet/ share: each has a file for an event name, and both open Parquet. */
#ifndef CTFFS_PATHS_DIR_EVENTS_H
#define CTFFS_PATHS_DIR_EVENTS_H

#include "paths/node.h"

/*
 * Calls @add with the file name, without extension, of each table that occurs below @node. @count
 * is selection_count() or selection_measure().
 */
struct error *list_occurring_tables(const struct node *node, struct listing *listing,
				    struct error *(*count)(struct selection *selection),
				    void (*add)(struct listing *listing, const char *name));

/* Looks up CLASS.parquet. */
struct error *lookup_parquet_file(struct node *node, char *name);

#endif
