#include "system/descriptor_tree.h"

#include <assert.h>

#define DIGIT_BITS 4
#define FAN_OUT (1u << DIGIT_BITS)

/* At height 0 is a struct descriptor, which begins alike. */
struct node {
	uint32_t references;
	uint32_t children[FAN_OUT];
};

static_assert(sizeof(struct node) <= TREE_VALUE_SIZE, "a node is a value");

void *state_add_numbered(struct state *state, uint32_t scope, uint32_t *id)
{
	uint32_t *serial = state_obtain(state, (struct state_key){ SCOPE_OF_SERIAL });
	struct state_key key = { scope };
	do
		key.id = ++*serial;
	while (!key.id || state_find(state, key));
	*id = *serial;
	return state_add(state, key);
}

static ALWAYS_INLINE void *node_at(struct state *state, uint32_t id)
{
	return state_find(state, (struct state_key){ SCOPE_OF_NODES, 0, id });
}

static uint32_t *references_of(struct state *state, uint32_t id)
{
	return node_at(state, id);
}

/* How many descriptors are below a node. */
static uint64_t reach(uint32_t height)
{
	return UINT64_C(1) << (DIGIT_BITS * height);
}

static uint32_t digit(uint32_t fd, uint32_t height)
{
	return fd >> (DIGIT_BITS * (height - 1)) & (FAN_OUT - 1);
}

const struct descriptor *tree_find(struct state *state, struct descriptor_tree tree, uint32_t fd)
{
	uint32_t id = fd < reach(tree.height) ? tree.root : 0;
	for (uint32_t height = tree.height; id && height; height--)
		id = ((struct node *)node_at(state, id))->children[digit(fd, height)];
	return id ? node_at(state, id) : NULL;
}

/* Makes the node at @link one that nothing else leads to. */
static void *own_node(struct state *state, uint32_t *link, uint32_t height)
{
	uint32_t *shared = *link ? references_of(state, *link) : NULL;
	if (shared && *shared == 1)
		return shared;
	uint32_t *own = state_add_numbered(state, SCOPE_OF_NODES, link);
	if (shared) {
		const struct buffer *name = state_bytes(state, shared);
		memcpy(own, shared, TREE_VALUE_SIZE);
		buffer_append(state_bytes(state, own), name->data, name->length);
		--*shared;
	}
	for (size_t i = 0; shared && height && i < FAN_OUT; i++) {
		uint32_t child = ((struct node *)own)->children[i];
		if (child)
			++*references_of(state, child);
	}
	*own = 1;
	return own;
}

struct descriptor *tree_obtain(struct state *state, struct descriptor_tree *tree, uint32_t fd)
{
	for (; fd >= reach(tree->height); tree->height++) {
		struct node above = { 1, { tree->root } };
		if (tree->root)
			*(struct node *)state_add_numbered(state, SCOPE_OF_NODES, &tree->root) =
				above;
	}
	uint32_t *link = &tree->root;
	for (uint32_t height = tree->height; height; height--)
		link = &((struct node *)own_node(state, link, height))->children[digit(fd, height)];
	return own_node(state, link, 0);
}

struct descriptor_tree tree_copy(struct state *state, struct descriptor_tree tree)
{
	if (tree.root)
		++*references_of(state, tree.root);
	return tree;
}

/* NOLINTNEXTLINE(misc-no-recursion): a tree is at most 8 high */
void tree_release(struct state *state, struct descriptor_tree tree)
{
	uint32_t *references = tree.root ? references_of(state, tree.root) : NULL;
	if (!references || --*references)
		return;
	for (size_t i = 0; tree.height && i < FAN_OUT; i++)
		tree_release(state,
			     (struct descriptor_tree){ ((struct node *)references)->children[i],
						       tree.height - 1 });
	state_remove(state, references);
}

struct closing {
	struct state *state;
	uint32_t first, last, closing_exec;
};

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
static void close_below(const struct closing *closing, uint32_t *link, uint32_t height,
			uint64_t first)
{
	uint64_t last = first + reach(height) - 1;
	if (!*link || first > closing->last || last < closing->first)
		return;
	if (!closing->closing_exec && first >= closing->first && last <= closing->last) {
		tree_release(closing->state, (struct descriptor_tree){ *link, height });
		*link = 0;
	} else if (height) {
		struct node *node = own_node(closing->state, link, height);
		for (size_t i = 0; i < FAN_OUT; i++)
			close_below(closing, &node->children[i], height - 1,
				    first + i * reach(height - 1));
	} else if (!((struct descriptor *)node_at(closing->state, *link))->closing_exec) {
		struct descriptor *descriptor = own_node(closing->state, link, 0);
		descriptor->closing_exec = closing->closing_exec;
	}
}

void tree_close(struct state *state, struct descriptor_tree *tree, uint32_t first, uint32_t last,
		uint32_t closing_exec)
{
	close_below(&(struct closing){ state, first, last, closing_exec }, &tree->root,
		    tree->height, 0);
}
