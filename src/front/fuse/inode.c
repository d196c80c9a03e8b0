#include "fuse/inode.h"

#include <assert.h>

#include "base/interrupt.h"

void inode_table_init(struct inode_table *table)
{
	*table = (struct inode_table){ 0 };
	pthread_mutex_init(&table->mutex, NULL);
}

static void inode_destroy(struct inode *inode)
{
	content_put(inode->content);
	served_destroy(inode->served);
	pthread_mutex_destroy(&inode->refresh_mutex);
	pthread_mutex_destroy(&inode->growth_mutex);
	free(inode);
}

void inode_table_deinit(struct inode_table *table)
{
	for (struct inode *inode = LIST_FIRST(&table->all), *next; inode; inode = next) {
		next = LIST_NEXT(inode, link);
		inode_destroy(inode);
	}
	content_put(table->sized);
	map_deinit(&table->by_path);
	pthread_mutex_destroy(&table->mutex);
}

struct inode *inode_look_up(struct inode_table *table, const char *path,
			    const struct entry_kind *kind)
{
	SCOPED_LOCK(&table->mutex);
	size_t length = strlen(path);
	void **slot = map_slot(&table->by_path, path, length);
	struct inode *inode = *slot;
	if (!inode) {
		inode = *slot = xcalloc(1, sizeof(*inode) + length + 1);
		inode->number = ++table->last_number;
		inode->kind = *kind;
		inode->state.modified = kind->modified;
		pthread_mutex_init(&inode->refresh_mutex, NULL);
		pthread_mutex_init(&inode->growth_mutex, NULL);
		memcpy(inode->path, path, length + 1);
		LIST_INSERT_HEAD(&table->all, inode, link);
	}
	inode->lookups++;
	return inode;
}

static void detach(struct inode_table *table, struct inode *inode)
{
	if (!inode->state.replaced)
		map_remove(&table->by_path, inode->path, strlen(inode->path));
	inode->state.replaced = true;
}

/* A release and a forget can be served in either order, so an inode goes after the later one. */
static bool unlink_if_unused(struct inode_table *table, struct inode *inode)
{
	if (inode->lookups || inode->opens)
		return false;
	detach(table, inode);
	LIST_REMOVE(inode, link);
	return true;
}

void inode_forget(struct inode_table *table, struct inode *inode, uint64_t lookups)
{
	SCOPED_LOCK(&table->mutex);
	inode->lookups -= lookups;
	if (unlink_if_unused(table, inode))
		inode_destroy(inode);
}

struct inode_state inode_state(struct inode_table *table, struct inode *inode)
{
	SCOPED_LOCK(&inode->growth_mutex);
	pthread_mutex_lock(&table->mutex);
	struct inode_state state = inode->state;
	pthread_mutex_unlock(&table->mutex);
	return state;
}

/* Dropping a content waits for its workers, so that is left until the table is unlocked. */

void inode_update(struct inode_table *table, struct inode *inode, struct content *content,
		  uint64_t fingerprint)
{
	AUTO_CONTENT earlier = NULL;
	SCOPED_LOCK(&table->mutex);
	assert(content->generation >= inode->state.generation);
	inode->state = (struct inode_state){ content->size, content->modified, content->generation,
					     fingerprint, inode->state.replaced };
	if (inode->opens) {
		earlier = inode->content;
		inode->content = content_get(content);
	}
}

void inode_keep_sized(struct inode_table *table, const struct inode *inode, struct content *content)
{
	AUTO_CONTENT earlier = NULL;
	SCOPED_LOCK(&table->mutex);
	earlier = table->sized;
	table->sized = content_get(content);
	table->sized_number = inode->number;
}

struct content *inode_take_sized(struct inode_table *table, const struct inode *inode)
{
	SCOPED_LOCK(&table->mutex);
	if (table->sized_number != inode->number)
		return NULL;
	struct content *content = table->sized;
	table->sized = NULL;
	return content;
}

void inode_replace(struct inode_table *table, struct inode *inode)
{
	SCOPED_LOCK(&table->mutex);
	detach(table, inode);
}

bool inode_open(struct inode_table *table, struct inode *inode, struct content *content)
{
	SCOPED_LOCK(&table->mutex);
	if (!inode->content && content)
		inode->content = content_get(content);
	inode->opens += inode->content != NULL;
	return inode->content;
}

void inode_close(struct inode_table *table, struct inode *inode)
{
	AUTO_CONTENT last = NULL;
	SCOPED_LOCK(&table->mutex);
	assert(inode->opens && inode->content);
	if (--inode->opens)
		return;
	last = inode->content;
	inode->content = NULL;
	if (unlink_if_unused(table, inode))
		inode_destroy(inode);
}

struct content *inode_content(struct inode_table *table, const struct inode *inode)
{
	SCOPED_LOCK(&table->mutex);
	return inode->content ? content_get(inode->content) : NULL;
}
