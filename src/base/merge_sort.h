/* Merging sorted runs. Unlike a heap, it has no branch that depends on the keys. */
#ifndef CTFFS_BASE_MERGE_SORT_H
#define CTFFS_BASE_MERGE_SORT_H

#include "base/util.h"

struct sort_item {
	int64_t key;
	uint32_t index;
};

/*
 * Merges the @run_count sorted runs that @items has in a row; @ends says where each ends, and is
 * spoilt. Equal keys keep their order. @spare is as large. Returns which of the two has the result.
 */
struct sort_item *merge_runs(struct sort_item *items, struct sort_item *spare, uint32_t *ends,
			     size_t run_count);

#endif
