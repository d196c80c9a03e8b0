/*
 * The symbols of all functions that a trace set calls. Two passes find what each process had
 * mapped and then which offsets of those binaries are called, and the index keeps both. Loading
 * resolves them all at once, so no file stays open, and only binaries with calls are read
 * beyond their headers.
 */
#ifndef CTFFS_SYMBOLS_SYMBOLS_H
#define CTFFS_SYMBOLS_SYMBOLS_H

#include "engine/run.h"
#include "symbols/address_cache.h"
#include "symbols/loader_events.h"

extern const struct prescan symbols_prescan;

/*
 * For a tracker that has the prescan. Where nothing is mapped, its name is the address. It lasts as
 * long as the run.
 */
const struct symbol *run_symbol(struct run *run, const struct code_address *at);

#endif
