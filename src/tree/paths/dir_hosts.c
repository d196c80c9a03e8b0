/* hosts/NAME/: the streams of one host's kernel and of its user space. */
#include "paths/entries.h"

static struct error *lookup(struct node *node, char *name)
{
	const struct host *host;
	TRY(hosts_find(snapshot_hosts(node->snapshot), name, &host));
	node->host = &host->set;
	node->streams = host->set;
	return node_become_directory(node, &top_directory, NULL);
}

static struct error *list(const struct node *node, struct listing *listing)
{
	const struct hosts *hosts = snapshot_hosts(node->snapshot);
	for (size_t i = 0; i < hosts->count; i++)
		listing_add(listing, hosts->list[i].name, true);
	return NULL;
}

const struct directory_ops hosts_directory = { .lookup = lookup, .list = list, .list_known = list };
