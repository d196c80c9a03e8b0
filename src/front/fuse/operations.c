/*
 * What the kernel needs of us, and why:
 *
 * - LOOKUP never waits: it would stall its whole directory, and its waiters ignore SIGKILL. It
 *   answers with attributes that have expired already, and GETATTR does the waiting.
 * - The kernel must know the exact size before any read, since sendfile() asks for none.
 *   default_permissions makes open() fetch expired attributes.
 * - A short read means the end of the file, so a read gives all that was asked for or fails.
 * - Whatever waits must notice an interrupt, or not even SIGKILL frees the reader.
 */
#include "fuse/operations.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

#include "base/interrupt.h"
#include "fuse/refresh.h"
#include "fuse/watchdog.h"

#define FOREVER_S 1e9
/* Its mode may change when private files join the trace. */
#define FOLLOWED_DIRECTORY_S 1

/* A hint that makes stdio and coreutils read as much at a time as the kernel would. */
#define PREFERRED_READ (128 * KIB)
/* Without the page cache each read is a request, and nothing is fetched while the reader works. */
#define PREFERRED_DIRECT_READ (512 * KIB)

/* Before libfuse 3.17 and Linux 6.6, direct_io refuses shared mappings. */
#ifndef FUSE_CAP_DIRECT_IO_ALLOW_MMAP
#define FUSE_CAP_DIRECT_IO_ALLOW_MMAP 0
#endif

#define PAGE_BYTES (4 * KIB)

/* d_ino, when only a lookup could tell. libfuse's own high-level API uses the same. */
#define UNKNOWN_INODE 0xffffffff

static struct filesystem *filesystem_of(fuse_req_t request)
{
	return fuse_req_userdata(request);
}

static struct inode *inode_of(fuse_req_t request, fuse_ino_t id)
{
	return id == FUSE_ROOT_ID ? filesystem_of(request)->root : (struct inode *)(uintptr_t)id;
}

/* An open directory, or an open volatile file. Other files share their inode's content. */
struct handle {
	struct listing listing;
	struct content *content;
	LIST_ENTRY(handle) link;
};

static struct handle *handle_of(const struct fuse_file_info *file)
{
	return (struct handle *)(uintptr_t)file->fh;
}

static struct handle *handle_create(struct filesystem *filesystem, struct fuse_file_info *file)
{
	struct handle *handle = xcalloc(1, sizeof(*handle));
	file->fh = (uintptr_t)handle;
	SCOPED_LOCK(&filesystem->handles_mutex);
	LIST_INSERT_HEAD(&filesystem->handles, handle, link);
	return handle;
}

static void handle_destroy(struct filesystem *filesystem, struct handle *handle)
{
	pthread_mutex_lock(&filesystem->handles_mutex);
	LIST_REMOVE(handle, link);
	pthread_mutex_unlock(&filesystem->handles_mutex);
	listing_deinit(&handle->listing);
	content_put(handle->content);
	free(handle);
}

void filesystem_init(struct filesystem *filesystem, const struct entry_kind *top)
{
	filesystem->large_file_size = drop_behind_least_size(volume_cache_size(filesystem->volume));
	inode_table_init(&filesystem->inodes);
	filesystem->root = inode_look_up(&filesystem->inodes, "", top);
	pthread_mutex_init(&filesystem->handles_mutex, NULL);
	LIST_INIT(&filesystem->handles);
}

void filesystem_deinit(struct filesystem *filesystem)
{
	for (struct handle *handle = LIST_FIRST(&filesystem->handles), *next; handle;
	     handle = next) {
		next = LIST_NEXT(handle, link);
		handle_destroy(filesystem, handle);
	}
	pthread_mutex_destroy(&filesystem->handles_mutex);
	inode_table_deinit(&filesystem->inodes);
}

static bool is_interrupted(void *request)
{
	return fuse_req_interrupted(request) ||
	       fuse_session_exited(filesystem_of(request)->session);
}

static void restore_interrupt(struct interrupt *before)
{
	interrupt_watch(*before);
}

/*
 * Lets the kernel interrupt this thread's waits, to the end of the scope. The reply frees @request,
 * so nothing may check for interrupts after it.
 */
#define INTERRUPTIBLE(request) \
	CLEANUP(restore_interrupt) \
	__attribute__((unused)) struct interrupt before_ = \
		interrupt_watch((struct interrupt){ is_interrupted, request })

/*
 * After ESTALE the kernel looks the path up again, but only once. That retry must make do with the
 * version that it finds, however fast the file changes. It asks for attributes, and then may open.
 */
enum retry { RETRY_NONE, RETRY_BEGINS, RETRY_MAY_OPEN, RETRY_COUNT };

static atomic_uint *retry_of(fuse_req_t request, unsigned int *caller)
{
	struct filesystem *filesystem = filesystem_of(request);
	unsigned int pid = (unsigned int)fuse_req_ctx(request)->pid;
	*caller = pid * RETRY_COUNT;
	return &filesystem->retries[pid % ARRAY_SIZE(filesystem->retries)];
}

static void note_retry(fuse_req_t request, enum retry retry)
{
	unsigned int caller;
	atomic_uint *slot = retry_of(request, &caller);
	*slot = caller + retry;
}

static enum retry take_retry(fuse_req_t request)
{
	unsigned int caller;
	atomic_uint *slot = retry_of(request, &caller);
	unsigned int retry = *slot - caller;
	if (retry >= RETRY_COUNT)
		return RETRY_NONE;
	*slot = 0;
	return retry;
}

static void reply_error(fuse_req_t request, const char *path, struct error *err)
{
	if (err->code != EINTR && err->code != ESTALE)
		volume_log(filesystem_of(request)->volume, path, err);
	if (err->code == ESTALE)
		note_retry(request, RETRY_BEGINS);
	fuse_reply_err(request, err->code);
	error_destroy(err);
}

static void do_init(void *arg, struct fuse_conn_info *connection)
{
	const struct filesystem *filesystem = arg;
	/* libfuse ends the session unless this agrees with the mount options. */
	connection->max_read = filesystem->max_read;
	/* Bytes never change under an inode, whatever happens to its size and date. */
	connection->want &= ~(unsigned int)(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_SPLICE_READ);
	connection->want |= connection->capable & (FUSE_CAP_EXPLICIT_INVAL_DATA |
						   FUSE_CAP_ASYNC_READ | FUSE_CAP_PARALLEL_DIROPS);
	if (filesystem->direct_io)
		connection->want |= connection->capable & FUSE_CAP_DIRECT_IO_ALLOW_MMAP;
	/* We have no ACLs, but asking for them turns default_permissions on. */
	if (filesystem->mounted_by_caller)
		connection->want |= connection->capable & FUSE_CAP_POSIX_ACL;
	connection->max_background = 64;
	connection->congestion_threshold = 48;
}

static struct stat status_of(const struct filesystem *filesystem, const struct inode *inode,
			     const struct inode_state *state)
{
	int64_t modified = MAX(state->modified, 0);
	struct timespec time = { modified / NS_PER_S, modified % NS_PER_S };
	return (struct stat){
		.st_ino = inode->number,
		.st_mode = entry_mode(inode->kind.is_directory, filesystem->umask),
		/* For a directory too: it tells find(1) not to count subdirectories by it. */
		.st_nlink = 1,
		.st_uid = filesystem->owner,
		.st_gid = filesystem->group,
		.st_size = (off_t)state->size,
		.st_blksize = filesystem->direct_io ? PREFERRED_DIRECT_READ : PREFERRED_READ,
		/* With none, tar -S would take the file for one big hole. */
		.st_blocks = (blkcnt_t)((state->size + 511) / 512),
		.st_atim = time,
		.st_mtim = time,
		.st_ctim = time,
	};
}

static double attribute_lifetime(const struct filesystem *filesystem, const struct inode *inode,
				 const struct inode_state *state)
{
	if (inode->kind.is_directory)
		return filesystem->follows ? FOLLOWED_DIRECTORY_S : FOREVER_S;
	return filesystem->follows || inode->kind.is_volatile || !state->generation ? 0 : FOREVER_S;
}

static void do_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
	struct filesystem *filesystem = filesystem_of(request);
	const char *directory = inode_of(request, parent)->path;
	AUTO_FREE char *path = xasprintf("%s%s%s", directory, *directory ? "/" : "", name);
	struct entry_kind kind;
	struct error *err = strlen(path) < PATH_MAX
				    ? volume_lookup(filesystem->volume, path, &kind)
				    : error_create(ENAMETOOLONG, "the path is too long");
	if (err) {
		reply_error(request, path, err);
		return;
	}
	struct inode *inode = inode_look_up(&filesystem->inodes, path, &kind);
	struct inode_state state = inode_state(&filesystem->inodes, inode);
	struct fuse_entry_param entry = {
		.ino = (uintptr_t)inode,
		.generation = inode->number,
		.attr = status_of(filesystem, inode, &state),
		.attr_timeout =
			kind.is_unconfirmed ? 0 : attribute_lifetime(filesystem, inode, &state),
		.entry_timeout = filesystem->follows ? 0 : FOREVER_S,
	};
	if (fuse_reply_entry(request, &entry) != 0)
		inode_forget(&filesystem->inodes, inode, 1);
}

static void do_forget(fuse_req_t request, fuse_ino_t id, uint64_t lookups)
{
	if (id != FUSE_ROOT_ID)
		inode_forget(&filesystem_of(request)->inodes, inode_of(request, id), lookups);
	fuse_reply_none(request);
}

static void close_file(struct filesystem *filesystem, struct inode *inode,
		       const struct fuse_file_info *file)
{
	if (handle_of(file))
		handle_destroy(filesystem, handle_of(file));
	else
		inode_close(&filesystem->inodes, inode);
}

static void do_getattr(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
	(void)file;
	INTERRUPTIBLE(request);
	struct filesystem *filesystem = filesystem_of(request);
	struct inode *inode = inode_of(request, id);
	bool is_retry = !inode->kind.is_directory && take_retry(request) == RETRY_BEGINS;
	if (is_retry)
		note_retry(request, RETRY_MAY_OPEN);
	struct error *err = !inode->kind.is_directory ? refresh_size(filesystem, inode, is_retry)
			    : inode->kind.is_unconfirmed
				    ? volume_confirm(filesystem->volume, inode->path)
				    : NULL;
	if (err) {
		reply_error(request, inode->path, err);
		return;
	}
	if (filesystem->follows)
		filesystem->umask |= volume_ownership(filesystem->volume).umask;
	struct inode_state state = inode_state(&filesystem->inodes, inode);
	struct stat status = status_of(filesystem, inode, &state);
	fuse_reply_attr(request, &status, attribute_lifetime(filesystem, inode, &state));
}

static void do_open(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
	INTERRUPTIBLE(request);
	struct filesystem *filesystem = filesystem_of(request);
	struct inode *inode = inode_of(request, id);
	if ((file->flags & O_ACCMODE) != O_RDONLY || file->flags & O_TRUNC) {
		fuse_reply_err(request, EROFS);
		return;
	}
	struct content *own = NULL;
	bool is_retry = take_retry(request) != RETRY_NONE;
	struct error *err = inode->kind.is_volatile
				    ? volume_open_file(filesystem->volume, inode->path, &own)
				    : refresh_and_open(filesystem, inode, is_retry);
	if (err) {
		reply_error(request, inode->path, err);
		return;
	}
	volume_log_notices(filesystem->volume, inode->path);
	if (own)
		handle_create(filesystem, file)->content = own;
	file->direct_io = own || filesystem->direct_io;
	file->keep_cache = !own;
	if (fuse_reply_open(request, file) != 0)
		close_file(filesystem, inode, file);
}

static void do_release(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
	close_file(filesystem_of(request), inode_of(request, id), file);
	fuse_reply_err(request, 0);
}

static void do_read(fuse_req_t request, fuse_ino_t id, size_t wanted, off_t offset,
		    struct fuse_file_info *file)
{
	struct filesystem *filesystem = filesystem_of(request);
	struct inode *inode = inode_of(request, id);
	/* On Zen 3, the kernel's copy takes four times as long from some offsets within a page. */
	AUTO_FREE char *allocation = xmalloc(wanted + PAGE_BYTES);
	char *bytes = (char *)(uintptr_t)align_up((uintptr_t)allocation, PAGE_BYTES);
	AUTO_CONTENT content = NULL;
	struct error *err = NULL;
	size_t size = 0;
	for (bool is_current = false; !is_current && !err;) {
		content_put(content);
		content = file->fh ? content_get(handle_of(file)->content)
				   : inode_content(&filesystem->inodes, inode);
		size = MIN(wanted, content->size - MIN((uint64_t)offset, content->size));
		if (!size)
			break;
		err = content_read(content, (uint64_t)offset, size, bytes);
		if (!err)
			err = refresh_note_read(inode, content, (uint64_t)offset, size, bytes,
						&is_current);
	}
	if (err) {
		err->code = EIO;
		reply_error(request, inode->path, err);
		return;
	}
	struct byte_range read = { (uint64_t)offset, size }, behind = { 0 };
	if (!filesystem->direct_io && content->size >= filesystem->large_file_size)
		behind = drop_behind_note_read(&inode->drop_behind, read);
	fuse_reply_buf(request, bytes, size);
	/* After the reply: dropping pages waits for reads of them, and this could be one. */
	if (behind.size)
		watchdog_drop_pages(filesystem->watchdog, id, behind.offset, behind.size);
}

/* The listing is made here: it may wait, and READDIR would hold a lock on the directory. */
static void do_opendir(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
	INTERRUPTIBLE(request);
	struct filesystem *filesystem = filesystem_of(request);
	const char *path = inode_of(request, id)->path;
	struct listing listing = { 0 };
	struct error *err = volume_list(filesystem->volume, path, &listing);
	if (err) {
		listing_deinit(&listing);
		reply_error(request, path, err);
		return;
	}
	volume_log_notices(filesystem->volume, path);
	handle_create(filesystem, file)->listing = listing;
	if (fuse_reply_open(request, file) != 0)
		handle_destroy(filesystem, handle_of(file));
}

static void do_readdir(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
		       struct fuse_file_info *file)
{
	static const struct listing_entry dots[] = { { ".", true }, { "..", true } };
	(void)id;
	const struct listing *listing = &handle_of(file)->listing;
	AUTO_FREE char *bytes = xmalloc(size);
	size_t used = 0;
	for (size_t i = (size_t)offset; i < ARRAY_SIZE(dots) + listing->entries.count; i++) {
		const struct listing_entry *entry =
			i < ARRAY_SIZE(dots) ? &dots[i]
					     : &listing->entries.items[i - ARRAY_SIZE(dots)];
		struct stat status = { .st_ino = UNKNOWN_INODE,
				       .st_mode = entry->is_directory ? S_IFDIR : S_IFREG };
		size_t needed = fuse_add_direntry(request, bytes + used, size - used, entry->name,
						  &status, (off_t)i + 1);
		if (needed > size - used)
			break;
		used += needed;
	}
	fuse_reply_buf(request, bytes, used);
}

static void do_releasedir(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
	(void)id;
	handle_destroy(filesystem_of(request), handle_of(file));
	fuse_reply_err(request, 0);
}

const struct fuse_lowlevel_ops filesystem_operations = {
	.init = do_init,
	.lookup = do_lookup,
	.forget = do_forget,
	.getattr = do_getattr,
	.open = do_open,
	.read = do_read,
	.release = do_release,
	.opendir = do_opendir,
	.readdir = do_readdir,
	.releasedir = do_releasedir,
};
