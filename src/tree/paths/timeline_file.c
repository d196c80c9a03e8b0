/* profile/timeline.pftrace. */
#include "paths/entries.h"
#include "paths/parts_content.h"
#include "timeline/timeline.h"

static struct error *make_parts(const struct node *node, struct parts **ret)
{
	struct engine *engine;
	AUTO(row_scope) scope;
	TRY(node_find_scope(node, &engine, &scope));
	return timeline_parts(engine, &scope, ret);
}

static struct error *open_timeline(const struct node *node, struct content **ret)
{
	struct parts *parts;
	TRY(make_parts(node, &parts));
	return content_of_parts(node, parts, ret);
}

static struct error *write_timeline(const struct node *node, const struct sink *sink)
{
	struct parts *parts;
	TRY(make_parts(node, &parts));
	struct error *err = parts_write_all(parts, sink);
	parts_destroy(parts);
	return err;
}

const struct file_ops timeline_file = { open_timeline, write_timeline };
