/* The two passes behind the symbols. Each runs on all workers, and can be interrupted. */
#ifndef CTFFS_SYMBOLS_SYMBOLS_SCAN_H
#define CTFFS_SYMBOLS_SYMBOLS_SCAN_H

#include "engine/engine.h"
#include "symbols/mappings.h"

/* Appends all loader notes, in order. */
struct error *scan_loader_notes(struct engine *engine, struct buffer *out);

/* Each is a binary and an offset in it. */
struct code_offsets {
	VECTOR(struct id_key) list;
};

DEFINE_VECTOR_DEINIT(code_offsets, list);

/* Finds those that are called, in ascending order. @hash is of all that @mappings come from. */
struct error *scan_called_offsets(struct engine *engine, const struct mappings *mappings,
				  uint64_t hash, struct code_offsets *ret);

#endif
