/*
 * The kernel caches an inode's size and pages, while snapshots of the trace come and go. What keeps
 * the two in step:
 *
 * 1. An inode's state changes only under its refresh mutex, and only from the latest snapshot. So
 *    its generation never decreases.
 * 2. Bytes that a reader could have seen never change. New content goes to the same inode only if
 *    it has the old one's fingerprint and all the bytes that were served. Otherwise the inode is
 *    replaced: it loses its path for good, and those who have it open keep the old content.
 * 3. No reply has a larger size until the kernel has dropped the page that held the old end.
 *
 * Volatile files bypass the page cache, and only the first applies to them.
 *
 * Locks are taken in this order: the refresh mutex, that of the served bytes, the growth mutex, the
 * inode table's.
 */
#include "fuse/refresh.h"

#include <assert.h>
#include <errno.h>

#include "base/interrupt.h"
#include "fuse/watchdog.h"

static struct error *stale(void)
{
	return error_create(ESTALE, "the file was replaced");
}

/*
 * Gives @content to the inode, unless it is to extend what was served and does not. If it has given
 * it, it leaves the growth mutex locked.
 */
static struct error *switch_content(struct filesystem *filesystem, struct inode *inode,
				    struct content *content, uint64_t fingerprint, bool extends,
				    bool *ret)
{
	if (!inode->served)
		inode->served = served_create();
	SCOPED_LOCK(&inode->served->mutex);
	*ret = true;
	if (extends)
		TRY(served_match(inode->served, content, ret));
	if (!*ret)
		return NULL;
	TRY(served_update(inode->served, content, extends));
	pthread_mutex_lock(&inode->growth_mutex);
	inode_update(&filesystem->inodes, inode, content, fingerprint);
	return NULL;
}

/*
 * Gives @content to the inode and tells the kernel, whose pages are of the version @known, or of
 * no use if that is NULL. @content has that version's fingerprint, yet may replace the inode.
 *
 * The kernel has filled the rest of that last page with zeros, so the page must be dropped before
 * any reply has the new size. But dropping it makes the kernel ignore the size in replies that it
 * was waiting for, ours included, which would cut mmap() and sendfile() short. Storing the last
 * byte sets the size regardless.
 */
static struct error *publish(struct filesystem *filesystem, struct inode *inode,
			     struct content *content, const struct inode_state *known)
{
	assert(!inode->kind.is_volatile);
	bool resizes = !known || known->size != content->size, is_given;
	uint64_t fingerprint = known ? known->fingerprint : 0;
	if (resizes)
		TRY(content_fingerprint(content, content->size, &fingerprint));
	char last = 0;
	if (resizes && content->size)
		TRY(content_read(content, content->size - 1, sizeof(last), &last));

	/* Freeing the earlier content waits for its workers, and lookups wait for the mutex. */
	AUTO_CONTENT earlier = inode_content(&filesystem->inodes, inode);
	(void)earlier;
	TRY(switch_content(filesystem, inode, content, fingerprint, known, &is_given));
	if (!is_given) {
		inode_replace(&filesystem->inodes, inode);
		return NULL;
	}
	if (resizes)
		watchdog_drop_pages(filesystem->watchdog, (uintptr_t)inode, known ? known->size : 0,
				    0);
	if (resizes && content->size)
		watchdog_store_byte(filesystem->watchdog, (uintptr_t)inode, content->size - 1,
				    last);
	pthread_mutex_unlock(&inode->growth_mutex);
	return NULL;
}

/* @content is of a later snapshot than @known: the file is the same, or longer, or replaced. */
static struct error *grow_or_replace(struct filesystem *filesystem, struct inode *inode,
				     const struct inode_state *known, struct content *content)
{
	assert(!known->replaced && content->generation > known->generation);
	uint64_t fingerprint = ~known->fingerprint;
	if (content->size >= known->size)
		TRY(content_fingerprint(content, known->size, &fingerprint));
	if (fingerprint == known->fingerprint)
		return publish(filesystem, inode, content, known);
	inode_replace(&filesystem->inodes, inode);
	return NULL;
}

/*
 * Opens the inode's path in the latest snapshot, with the refresh mutex held. If it is no longer a
 * file, the inode is replaced and @ret is left alone.
 */
static struct error *reopen(struct filesystem *filesystem, struct inode *inode,
			    struct content **ret)
{
	struct error *err = volume_open_file(filesystem->volume, inode->path, ret);
	struct inode_state known = inode_state(&filesystem->inodes, inode);
	/* A path that has never opened, such as that of an unknown thread, is simply not there. */
	if (err && ((err->code == ENOENT && known.generation) || err->code == EISDIR)) {
		error_destroy(err);
		inode_replace(&filesystem->inodes, inode);
		return NULL;
	}
	TRY(err);
	if (!filesystem->follows || inode->kind.is_volatile)
		inode_update(&filesystem->inodes, inode, *ret, 0);
	else if (!known.generation)
		return publish(filesystem, inode, *ret, NULL);
	else if (!known.replaced && (*ret)->generation != known.generation)
		return grow_or_replace(filesystem, inode, &known, *ret);
	return NULL;
}

struct error *refresh_size(struct filesystem *filesystem, struct inode *inode, bool is_retry)
{
	assert(!inode->kind.is_directory);
	/*
	 * Which snapshot is recent enough is decided before waiting, and for a new inode any is.
	 * Otherwise requests that wait together would each replace the file that the last one
	 * found.
	 */
	bool is_new = is_retry || !inode_state(&filesystem->inodes, inode).generation;
	uint64_t wanted = is_new ? 1 : volume_generation(filesystem->volume);
	AUTO_CONTENT content = NULL;
	SCOPED_LONG_LOCK(&inode->refresh_mutex);
	struct inode_state known = inode_state(&filesystem->inodes, inode);
	if (known.generation >= wanted && !inode->kind.is_volatile && (is_new || !known.replaced))
		return NULL;
	if (!known.replaced)
		TRY(reopen(filesystem, inode, &content));
	/* While following, it would keep an outdated snapshot alive. */
	if (content && !filesystem->follows && !inode->kind.is_volatile)
		inode_keep_sized(&filesystem->inodes, inode, content);
	if (!inode_state(&filesystem->inodes, inode).replaced)
		return NULL;
	/* Whoever still has it open may go on with it. */
	AUTO_CONTENT in_use = inode_content(&filesystem->inodes, inode);
	return in_use ? NULL : stale();
}

struct error *refresh_and_open(struct filesystem *filesystem, struct inode *inode, bool is_retry)
{
	assert(!inode->kind.is_directory && !inode->kind.is_volatile);
	AUTO_CONTENT content = NULL;
	SCOPED_LONG_LOCK(&inode->refresh_mutex);
	if (inode_open(&filesystem->inodes, inode, NULL)) {
		if (is_retry || !inode_state(&filesystem->inodes, inode).replaced)
			return NULL;
		inode_close(&filesystem->inodes, inode);
		return stale();
	}
	content = inode_take_sized(&filesystem->inodes, inode);
	if (!content)
		TRY(reopen(filesystem, inode, &content));
	if (!content)
		return stale();
	/*
	 * The inode was replaced after this open() asked for its size. That may have been the
	 * kernel's one retry, so ESTALE could reach the user. Nobody has the inode open, so it can
	 * take the new content instead, with all its pages dropped.
	 */
	if (inode_state(&filesystem->inodes, inode).replaced)
		TRY(publish(filesystem, inode, content, NULL));
	inode_open(&filesystem->inodes, inode, content);
	return NULL;
}

struct error *refresh_note_read(struct inode *inode, struct content *content, uint64_t offset,
				size_t size, const char *bytes, bool *ret)
{
	*ret = true;
	if (!inode->served)
		return NULL;
	SCOPED_LOCK(&inode->served->mutex);
	*ret = content->generation == inode->served->generation;
	return *ret ? served_add(inode->served, content, offset, size, bytes) : NULL;
}
