/* A volume's files and directories, by path. */
#include <assert.h>
#include <errno.h>

#include "paths/missing.h"
#include "paths/volume_private.h"
#include "view/write_all.h"

#define WRITE_SIZE (256 * KIB)

static struct error *find(struct volume *volume, const char *path, struct node *ret)
{
	AUTO_SNAPSHOT snapshot = latest_snapshot_get(&volume->latest);
	struct error *err = node_find(ret, volume, snapshot, path);
	return err && err->code == ENOENT ? offer_for_missing(ret, path, err) : err;
}

struct error *volume_lookup(struct volume *volume, const char *path, struct entry_kind *ret)
{
	AUTO(node) node;
	TRY(find(volume, path, &node));
	*ret = (struct entry_kind){ node.directory, node.file && node.file->is_volatile,
				    node.snapshot->trace_set->modified,
				    node.directory == &top_directory && node.thread_lists.count };
	return NULL;
}

struct error *volume_confirm(struct volume *volume, const char *path)
{
	AUTO(node) node;
	TRY(find(volume, path, &node));
	return node_confirm(&node);
}

struct error *volume_list(struct volume *volume, const char *path, struct listing *ret)
{
	AUTO(node) node;
	TRY(find(volume, path, &node));
	if (!node.directory)
		return error_create(ENOTDIR, "not a directory");
	return node_list(&node, ret);
}

static struct error *open_node(const struct node *node, struct content **ret)
{
	if (node->file)
		return node->file->open(node, ret);
	return error_create(EISDIR, "is a directory%s",
			    node->directory == &top_directory ? "; its events are in all/events.txt"
							      : "");
}

struct error *volume_open_file(struct volume *volume, const char *path, struct content **ret)
{
	AUTO(node) node;
	TRY(find(volume, path, &node));
	return open_node(&node, ret);
}

/* The part of a file that was read. */
struct part_read {
	struct written written;
	struct content *content; /* NULL unless it was read by offset */
	uint64_t offset, end;
};

static struct error *find_keys(const struct part_read *part, int64_t *from, int64_t *until)
{
	*from = INT64_MIN;
	*until = part->written.last_key;
	if (!part->content)
		return NULL;
	if (part->offset == part->end) {
		*from = INT64_MAX;
		*until = INT64_MIN;
		return NULL;
	}
	if (part->offset)
		TRY(content_key_at(part->content, part->offset, from));
	return part->end < part->content->size ? content_key_at(part->content, part->end - 1, until)
					       : NULL;
}

static struct error *add_notices(const struct node *node, const struct part_read *part,
				 struct notices *notices)
{
	TRY(notices_add_problems(notices, node));
	if (!node->file || node->ignores_losses)
		return notices_add_mistakes(notices, node, false);
	/* A lost event might have passed any test. */
	struct node untested = *node;
	untested.tests.count = untested.thread_lists.count = 0;
	AUTO_SELECTION selection = NULL;
	TRY(node_select(&untested, &selection));
	AUTO(losses) losses;
	TRY(losses_find(selection, &losses));
	if (losses.list.count) {
		int64_t from, until;
		TRY(find_keys(part, &from, &until));
		notices_add_losses(notices, selection, &losses, from, until);
	}
	return notices_add_mistakes(notices, node,
				    part->written.has_events ||
					    (selection->counted && selection->event_count));
}

struct error *volume_write_all(struct volume *volume, const char *path, uint64_t offset,
			       uint64_t length,
			       struct error *(*take)(void *arg, const char *data, size_t size),
			       void *arg, struct notices *notices)
{
	AUTO(node) node;
	TRY(find(volume, path, &node));
	struct part_read part = { .written.last_key = INT64_MAX };
	if (node.file && node.file->write_all && !offset) {
		TRY(node.file->write_all(&node,
					 &(struct sink){ take, arg, length, &part.written }));
		return add_notices(&node, &part, notices);
	}
	AUTO_CONTENT content = NULL;
	TRY(open_node(&node, &content));
	assert(content);
	part.content = content;
	part.offset = part.end = MIN(offset, content->size);
	AUTO_FREE char *bytes = xmalloc(WRITE_SIZE);
	uint64_t left = MIN(length, content->size - part.offset);
	for (size_t size; (size = MIN(left, WRITE_SIZE)); part.end += size, left -= size) {
		TRY(content_read(content, part.end, size, bytes));
		TRY(take(arg, bytes, size));
	}
	return add_notices(&node, &part, notices);
}

struct error *volume_find_mistakes(struct volume *volume, const char *path, struct notices *notices)
{
	AUTO(node) node;
	TRY(find(volume, path, &node));
	return notices_add_mistakes(notices, &node, false);
}

char *volume_damage_line(struct volume *volume)
{
	AUTO_SNAPSHOT snapshot = latest_snapshot_get(&volume->latest);
	return damage_line(snapshot->trace_index);
}

void volume_log_notices(struct volume *volume, const char *path)
{
	AUTO(node) node;
	AUTO(notices) notices = { 0 };
	struct error *err = find(volume, path, &node);
	if (!err)
		err = add_notices(&node, &(struct part_read){ .written.last_key = INT64_MAX },
				  &notices);
	/* Whatever keeps the file from being read is reported when that is tried. */
	error_destroy(err);
	vector_for_each(mistake, &notices.mistakes)
		log_remark(&volume->log, path, *mistake);
	const char *losses = notices_loss_line(&notices);
	if (losses)
		log_remark(&volume->log, path, losses);
}

void volume_log(struct volume *volume, const char *path, const struct error *err)
{
	const char *slash = strrchr(path, '/');
	if ((err->code == ENOENT || err->code == EINVAL) && is_probe(slash ? slash + 1 : path))
		return;
	if (err->code == ENOENT)
		log_remark(&volume->log, path, err->message);
	else
		log_error(&volume->log, *path ? path : ".", err);
}
