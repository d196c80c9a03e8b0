#include "engine/stack_tree.h"

#include <errno.h>
#include <inttypes.h>

#include "base/ascii.h"
#include "base/limits.h"
#include "base/utf8.h"

#define TAKE_A_WINDOW "; take a shorter window under time/"

void stack_tree_deinit(struct stack_tree *tree)
{
	free(tree->nodes.items);
	id_map_deinit(&tree->children);
	map_deinit(&tree->names);
	arena_deinit(&tree->arena);
}

uint32_t stack_tree_child(struct stack_tree *tree, uint32_t parent, struct text name)
{
	struct id_key key = { parent, hash_bytes(0, name.bytes, name.length) };
	struct id_entry *entry = id_map_entry(&tree->children, key);
	if (likely(entry->value))
		return entry->value;
	void **copy = map_slot(&tree->names, name.bytes, name.length);
	if (!*copy)
		*copy = arena_strndup(&tree->arena, name.bytes, name.length);
	vector_push(&tree->nodes, (struct stack_node){ parent, *copy });
	id_map_set(&tree->children, entry, (uint32_t)tree->nodes.count);
	return entry->value;
}

/*
 * The format has no escapes. C++ names keep their spaces, but for one at either end or before a
 * number, which readers would trim or take for a count.
 */
static struct text fit_name(struct varint_reader text, bool is_root, struct buffer *out)
{
	out->length = 0;
	utf8_put_repaired(out, text.at, (size_t)(text.end - text.at));
	char *name = buffer_string(out);
	for (char *at = name; *at; at++) {
		bool is_unfit_space = *at == ' ' && (is_root || at == name ||
						     !at[1 + strspn(at + 1, "0123456789.")]);
		if (*at == ';')
			*at = ':';
		else if (ascii_is_control(*at) || is_unfit_space)
			*at = '_';
		else if (is_in_control(name, out->length, (size_t)(at - name)))
			memset(at, '_', 2); /* both bytes of a C1 control */
	}
	return (struct text){ name, out->length };
}

void stack_tree_save(const struct stack_tree *tree, struct buffer *out)
{
	vector_for_each(node, &tree->nodes) {
		varint_put(out, node->parent);
		varint_put_bytes(out, node->name, strlen(node->name));
		varint_put(out, (uint64_t)MIN(node->self_ns, UINT64_MAX));
	}
}

struct error *stack_tree_merge(struct stack_tree *sum, struct varint_reader in)
{
	AUTO_VECTOR(uint32_t) links = { 0 }; /* by saved node: its node in @sum */
	vector_push(&links, 0);
	AUTO_BUFFER name = { 0 };
	while (varint_more(&in)) {
		uint32_t parent = links.items[varint_get(&in)];
		uint32_t node = stack_tree_child(sum, parent,
						 fit_name(varint_get_bytes(&in), !parent, &name));
		vector_push(&links, node);
		sum->nodes.items[node - 1].self_ns += varint_get(&in);
		if (sum->nodes.count > LIMIT_STACKS)
			return error_create(
				EFBIG, "there are more than the limit of %u stacks" TAKE_A_WINDOW,
				LIMIT_STACKS);
	}
	return NULL;
}

struct writer {
	const struct stack_tree *tree;
	const struct stack_node **sorted; /* by parent and name */
	struct buffer stack;
	struct buffer *out;
};

static int compare_nodes(const void *left, const void *right)
{
	const struct stack_node *a = *(const struct stack_node *const *)left;
	const struct stack_node *b = *(const struct stack_node *const *)right;
	return a->parent != b->parent ? COMPARE(a->parent, b->parent) : strcmp(a->name, b->name);
}

/* LIMIT_STACK_DEPTH bounds the recursion. */
static struct error *write_children(struct writer *writer, uint32_t parent)
{
	size_t count = writer->tree->nodes.count, length = writer->stack.length;
	for (size_t next = PARTITION_POINT(i, 0, count, writer->sorted[i]->parent < parent);
	     next < count && writer->sorted[next]->parent == parent; next++) {
		const struct stack_node *node = writer->sorted[next];
		writer->stack.length = length;
		buffer_puts(&writer->stack, parent ? ";" : "");
		buffer_puts(&writer->stack, node->name);
		if (writer->out->length + writer->stack.length > LIMIT_STACKS_BYTES)
			return error_create(EFBIG,
					    "the stacks pass the limit of %u MiB" TAKE_A_WINDOW,
					    LIMIT_STACKS_BYTES >> 20);
		if (node->self_ns) {
			buffer_append(writer->out, writer->stack.data, writer->stack.length);
			buffer_printf(writer->out, " %" PRIu64 "\n",
				      (uint64_t)MIN(node->self_ns, UINT64_MAX));
		}
		TRY(write_children(writer, (uint32_t)(node - writer->tree->nodes.items) + 1));
	}
	return NULL;
}

struct error *stack_tree_write(const struct stack_tree *tree, struct buffer *out)
{
	const size_t size = sizeof(const struct stack_node *);
	struct writer writer = { tree, xcalloc(tree->nodes.count, size), .out = out };
	for (size_t i = 0; i < tree->nodes.count; i++)
		writer.sorted[i] = &tree->nodes.items[i];
	sort((void *)writer.sorted, tree->nodes.count, size, compare_nodes);
	struct error *err = write_children(&writer, 0);
	free((void *)writer.sorted);
	buffer_deinit(&writer.stack);
	return err;
}
