/*
 * A map from numbers to descriptors, in a tracker's state. It is a radix tree whose nodes are
 * counted and copied on write, so a fork costs the same however many files are open.
 */
#ifndef CTFFS_SYSTEM_DESCRIPTOR_TREE_H
#define CTFFS_SYSTEM_DESCRIPTOR_TREE_H

#include "engine/state.h"

/* The scopes of the state's keys. Scope 0 is left to the tracker. */
enum {
	SCOPE_OF_SERIAL = 1,
	SCOPE_OF_NODES,
	SCOPE_AFTER_TREES,
};

/* The tracker's values are at least this large, and have bytes. */
#define TREE_VALUE_SIZE 72

/* A leaf. Its bytes are its name. */
struct descriptor {
	uint32_t references;
	uint32_t flags;
	uint32_t closing_exec; /* the one that closes it, counted from 1; or 0 */
	uint32_t padding;
	int64_t since; /* the key at which it was known to be this file */
};

/* A zeroed one is empty. */
struct descriptor_tree {
	uint32_t root, height;
};

/* Adds a value whose key has @scope, and as its id a number that is free and not 0. */
void *state_add_numbered(struct state *state, uint32_t scope, uint32_t *id);

/* NULL if there is none. */
const struct descriptor *tree_find(struct state *state, struct descriptor_tree tree, uint32_t fd);

/* It is then this tree's alone, to be changed. A new one is blank. */
struct descriptor *tree_obtain(struct state *state, struct descriptor_tree *tree, uint32_t fd);

/* Removes those from @first to @last; or with a @closing_exec, gives it to those without one. */
void tree_close(struct state *state, struct descriptor_tree *tree, uint32_t first, uint32_t last,
		uint32_t closing_exec);

struct descriptor_tree tree_copy(struct state *state, struct descriptor_tree tree);
void tree_release(struct state *state, struct descriptor_tree tree);

#endif
