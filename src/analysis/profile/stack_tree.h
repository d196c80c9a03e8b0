/* Stacks of names as a tree, with the time spent in each. One thread's. A zeroed one is empty. */
#ifndef CTFFS_PROFILE_STACK_TREE_H
#define CTFFS_PROFILE_STACK_TREE_H

#include "base/error.h"
#include "base/id_map.h"
#include "threads/meanings.h"

/* Nodes are named by their index plus one, and come after their parents. */
struct stack_node {
	uint32_t parent; /* 0 for a thread's name */
	const char *name;
	wide_int self_ns;
};

struct stack_tree {
	VECTOR(struct stack_node) nodes;
	struct id_map children; /* by parent and a hash of the name */
	struct map names;
	struct arena arena;
};

void stack_tree_deinit(struct stack_tree *tree);

/* Adds it if need be. @name is not empty. */
uint32_t stack_tree_child(struct stack_tree *tree, uint32_t parent, struct text name);

/* Adds the stacks of @more that have any time, with their names made fit for the format. */
struct error *stack_tree_merge(struct stack_tree *sum, const struct stack_tree *more);

/* Appends a line for each stack that has time of its own, in the order of their names. */
struct error *stack_tree_write(const struct stack_tree *tree, struct buffer *out);

#endif
