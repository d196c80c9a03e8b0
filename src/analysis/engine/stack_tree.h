/* Stacks of names as a tree, with the time spent in each. Not thread-safe. Zero one first. */
#ifndef CTFFS_ENGINE_STACK_TREE_H
#define CTFFS_ENGINE_STACK_TREE_H

#include "base/arena.h"
#include "base/error.h"
#include "base/id_map.h"
#include "base/map.h"
#include "base/text.h"
#include "base/varint.h"
#include "base/vector.h"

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

void stack_tree_save(const struct stack_tree *tree, struct buffer *out);

/* Adds the stacks of a saved one, with their names made fit for the format. */
struct error *stack_tree_merge(struct stack_tree *sum, struct varint_reader in);

/* Appends a line for each stack that has time of its own, in the order of their names. */
struct error *stack_tree_write(const struct stack_tree *tree, struct buffer *out);

#endif
