/* all/events.EXT */
#include "paths/entries.h"
#include "paths/events_file.h"

static struct error *lookup(struct node *node, char *name)
{
	const struct extension *extension = cut_extension(name);
	if (!extension || !streq(name, "events"))
		return no_such_entry();
	return node_become_events_file(node, extension, NULL);
}

static struct error *list(const struct node *node, struct listing *listing)
{
	(void)node;
	listing_add_events_files(listing, "events");
	return NULL;
}

const struct directory_ops all_directory = { .lookup = lookup, .list = list, .list_known = list };
