/* info/symbols: the names of the code addresses that events carry, to join with those. */
#ifndef CTFFS_SYMBOLS_SYMBOL_LIST_H
#define CTFFS_SYMBOLS_SYMBOL_LIST_H

#include "engine/engine.h"

/* Whether any class has such an address. */
bool symbol_list_is_declared(const struct meanings *meanings);

/* Of a loaded engine. It can be interrupted. */
struct error *symbol_list_rows(struct engine *engine, struct row_source **ret);

#endif
