/* where/TEST/. A test is checked once the whole path is known: see node_find(). */
#include "paths/entries.h"

static struct error *lookup(struct node *node, char *name)
{
	vector_push(&node->tests, arena_strdup(&node->arena, name));
	return node_become_directory(node, &top_directory, NULL);
}

const struct directory_ops where_directory = { .lookup = lookup };
