/*
 * threads/LIST/ and processes/LIST/. Whether the trace has those threads takes a pass to tell, so
 * any list is looked up, and node_confirm() has the last word.
 */
#include "paths/entries.h"
#include "paths/events_file.h"

static struct error *narrow(struct node *node, char *name, bool of_processes)
{
	const struct extension *extension = cut_extension(name);
	struct thread_list list = { arena_strdup(&node->arena, name), of_processes };
	TRY(thread_list_check(&list));
	vector_push(&node->thread_lists, list);
	return node_become_narrowed(node, extension);
}

static struct error *lookup_threads(struct node *node, char *name)
{
	return narrow(node, name, false);
}

static struct error *lookup_processes(struct node *node, char *name)
{
	return narrow(node, name, true);
}

const struct directory_ops threads_directory = { .lookup = lookup_threads };
const struct directory_ops processes_directory = { .lookup = lookup_processes };
