/*
 * What another trace of the same processes tells of their mappings, for one that lacks the state
 * dump. It has no ties to that trace. Immutable.
 */
#ifndef CTFFS_SYMBOLS_BORROWED_MAPS_H
#define CTFFS_SYMBOLS_BORROWED_MAPS_H

#include "engine/engine.h"

struct borrowed_maps;

/* From the traces of a loaded @engine, whose clocks are not corrected. Fails if they tell none. */
struct error *borrowed_maps_create(struct engine *engine, struct borrowed_maps **ret);
void borrowed_maps_destroy(struct borrowed_maps *maps);

/*
 * Merges those that are of the hosts and processes of @schedule into its own encoded loader @notes,
 * and makes its @gaps those of both together.
 */
struct error *borrowed_maps_add(const struct borrowed_maps *maps, const struct schedule *schedule,
				struct buffer *notes, struct gaps *gaps);

#endif
