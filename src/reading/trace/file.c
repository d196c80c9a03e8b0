#include "trace/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/interrupt.h"

#define FINGERPRINT_BYTES 4096

/* A quarter of the process's descriptors, which leaves some for FUSE, SQLite and readers. */
static size_t descriptor_share(void)
{
	struct rlimit limit;
	return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? MIN(limit.rlim_cur / 4, 16384) : 16;
}

struct error *root_open(const char *directory, struct root **ret)
{
	char *absolute = realpath(directory, NULL);
	int fd = absolute ? open(absolute, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (fd < 0) {
		struct error *err = error_from_errno("%s", directory);
		free(absolute);
		return err;
	}
	struct root *root = *ret = xmalloc(sizeof(*root));
	*root = (struct root){ .fd = fd,
			       .path = absolute,
			       .label = xstrdup(absolute),
			       .metadata_name = xstrdup("metadata"),
			       .lock_fd = -1,
			       .watcher = watcher_create(),
			       .open_limit = descriptor_share() };
	pthread_mutex_init(&root->mutex, NULL);
	TAILQ_INIT(&root->idle);
	return NULL;
}

void root_close(struct root *root)
{
	if (!root)
		return;
	close(root->fd);
	if (root->lock_fd >= 0)
		close(root->lock_fd);
	watcher_destroy(root->watcher);
	problems_deinit(&root->problems);
	free(root->path);
	free(root->label);
	free(root->only_file);
	free(root->metadata_name);
	free(root->excluded);
	pthread_mutex_destroy(&root->mutex);
	free(root);
}

const char *root_relative(const struct root *root, const char *path)
{
	const char *rest = skip_prefix(path, streq(root->path, "/") ? "" : root->path);
	return !rest || !*rest ? rest : skip_prefix(rest, "/");
}

struct error *root_name_in_error(const struct root *root, const char *name, struct error *err)
{
	return *name == '/' ? error_prefix(err, "%s", name)
			    : error_prefix(err, "%s/%s", root->label, name);
}

struct file_state file_state_of(const struct stat *status)
{
	/* Unsigned, since a file can claim any date. */
	return (struct file_state){
		{ status->st_dev, status->st_ino },
		(uint64_t)status->st_size,
		(int64_t)((uint64_t)status->st_mtim.tv_sec * NS_PER_S + status->st_mtim.tv_nsec),
		(int64_t)((uint64_t)status->st_ctim.tv_sec * NS_PER_S + status->st_ctim.tv_nsec),
	};
}

static void close_idle(struct file *file)
{
	TAILQ_REMOVE(&file->root->idle, file, link);
	close(file->fd);
	file->fd = -1;
	file->root->open_count--;
}

/* Keeps file->fd open until release(). */
static struct error *acquire(struct file *file)
{
	struct root *root = file->root;
	SCOPED_LOCK(&root->mutex);
	if (file->fd < 0) {
		while (root->open_count >= root->open_limit && !TAILQ_EMPTY(&root->idle))
			close_idle(TAILQ_FIRST(&root->idle));
		/* Without O_NONBLOCK, a FIFO put in the file's place would hang us. */
		file->fd = openat(root->fd, file->name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (file->fd < 0)
			return error_from_errno("cannot open it");
		root->open_count++;
		if (file->watch)
			watcher_catch_up(root->watcher);
	} else if (!file->readers) {
		TAILQ_REMOVE(&root->idle, file, link);
	}
	file->readers++;
	return NULL;
}

static void release(struct file *file)
{
	SCOPED_LOCK(&file->root->mutex);
	if (!--file->readers)
		TAILQ_INSERT_TAIL(&file->root->idle, file, link);
}

static struct error *changed(void)
{
	return error_create(EIO, "it has changed since it was opened");
}

static struct error *read_exactly(int fd, uint64_t offset, size_t size, char *data)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = pread(fd, data + done, size - done, (off_t)(offset + done));
		if (count < 0 && errno != EINTR)
			return error_from_errno("cannot read it");
		if (count == 0)
			return changed();
		done += (size_t)MAX(count, 0);
	}
	return NULL;
}

struct error *file_refuse_pointer(const char *start, size_t size)
{
	static const char mark[] = "version https://git-lfs.github.com/spec/";
	if (size < strlen(mark) || memcmp(start, mark, strlen(mark)) != 0)
		return NULL;
	return error_create(ENODATA, "it is a git-lfs pointer, not the file itself:"
				     " fetch that with `git lfs pull`");
}

/* Of the first @size bytes. */
static struct error *take_fingerprint(struct file *file, uint64_t size, uint64_t *ret)
{
	char ends[2 * FINGERPRINT_BYTES];
	size_t head = MIN(size, FINGERPRINT_BYTES), tail = MIN(size - head, FINGERPRINT_BYTES);
	TRY(acquire(file));
	struct error *err = read_exactly(file->fd, 0, head, ends);
	if (!err)
		err = read_exactly(file->fd, size - tail, tail, ends + head);
	if (!err)
		err = file_refuse_pointer(ends, head);
	release(file);
	*ret = err ? 0 : hash_bytes(size, ends, head + tail);
	return err;
}

static struct error *start_watching(struct file *file)
{
	TRY(acquire(file));
	file->watch = watch_add(file->root->watcher, file->fd);
	file->accepted.counts = watch_counts(file->watch);
	struct stat status;
	struct file_state now = { 0 };
	if (fstat(file->fd, &status) == 0)
		now = file_state_of(&status);
	/* What happened to it between the search and the watch may have been a write. */
	if (!file_state_equal(&now, &file->state))
		file->accepted.counts.writes = UINT64_MAX;
	release(file);
	return NULL;
}

struct error *file_init(struct file *file, struct root *root, const char *name,
			const struct file_state *state)
{
	*file = (struct file){ root, xstrdup(name), *state, .fd = -1, .accepted.state = *state };
	root->files_examined++;
	TRY(start_watching(file));
	return take_fingerprint(file, state->size, &file->fingerprint);
}

/* An open file can still be read after its chunk is renamed. */
static void inherit_descriptor(struct file *file, struct file *earlier)
{
	struct root *root = file->root;
	if (earlier->fd >= 0 && root->open_count < root->open_limit) {
		file->fd = fcntl(earlier->fd, F_DUPFD_CLOEXEC, 0);
		root->open_count += file->fd >= 0;
	} else if (earlier->fd >= 0 && !earlier->readers) {
		TAILQ_REMOVE(&root->idle, earlier, link);
		file->fd = earlier->fd;
		earlier->fd = -1;
	}
	if (file->fd >= 0)
		TAILQ_INSERT_TAIL(&root->idle, file, link);
}

bool file_init_unchanged(struct file *file, struct file *earlier, const char *name,
			 const struct file_state *state)
{
	struct root *root = earlier->root;
	SCOPED_LOCK(&root->mutex);
	if (!file_state_equal(state, &earlier->state) ||
	    !file_state_equal(state, &earlier->accepted.state))
		return false;
	*file = (struct file){ root,
			       xstrdup(name),
			       *state,
			       earlier->fingerprint,
			       watch_get(earlier->watch),
			       .fd = -1,
			       .accepted = earlier->accepted };
	inherit_descriptor(file, earlier);
	return true;
}

void file_deinit(struct file *file)
{
	SCOPED_LOCK(&file->root->mutex);
	if (file->fd >= 0)
		close_idle(file);
	watch_remove(file->watch);
	free(file->name);
}

static bool starts_like(struct file *file, const struct file *earlier)
{
	uint64_t fingerprint;
	struct error *err = take_fingerprint(file, earlier->state.size, &fingerprint);
	bool same = !err && fingerprint == earlier->fingerprint;
	error_destroy(err);
	return same;
}

bool file_extends(struct file *file, const struct file *earlier)
{
	const struct file_state *now = &file->state, *then = &earlier->state;
	if (!file_id_equal(now->id, then->id) || now->size < then->size)
		return false;
	if (now->size == then->size)
		return now->modified == then->modified && file->fingerprint == earlier->fingerprint;
	return starts_like(file, earlier);
}

static struct accepted_state accepted_state(struct file *file)
{
	SCOPED_LOCK(&file->root->mutex);
	return file->accepted;
}

static struct error *examine(int fd, const struct file_state *accepted, struct file_state *ret)
{
	struct stat status;
	if (fstat(fd, &status) != 0)
		return error_from_errno("cannot examine it");
	*ret = file_state_of(&status);
	/* Losing its name is no change to a file that we hold open. */
	if (!status.st_nlink)
		ret->changed = accepted->changed;
	return NULL;
}

static void await_write(int fd)
{
	/* On Linux's own filesystems, this waits for a write that is under way. */
	lseek(fd, 0, SEEK_DATA);
	usleep(1000);
}

static bool only_attributes_changed(struct file *file, const struct accepted_state *accepted,
				    const struct file_state *now)
{
	const struct change_counts counts = watch_counts(file->watch), *before = &accepted->counts;
	if (counts.writes != before->writes)
		return false;
	bool same_date = now->modified == accepted->state.modified;
	bool closed = counts.bare_closes > before->bare_closes;
	if (counts.attributes > before->attributes && closed)
		return false;
	/* Where the watch cannot tell, the date is believed, as make and rsync believe it. */
	if (!file->watch || counts.overflows != before->overflows || closed)
		return same_date;
	return counts.attributes > before->attributes;
}

/* Finds a state with our bytes in it: the file has only grown, or only has other attributes. */
static struct error *explain_change(struct file *file, const struct accepted_state *accepted,
				    struct accepted_state *ret)
{
	/* A tracer's write sets the dates before the size, so it may be an append half made. */
	for (int tries = 0; tries <= 20; tries++) {
		ret->counts = watch_counts(file->watch);
		TRY(examine(file->fd, &accepted->state, &ret->state));
		if (!file_id_equal(ret->state.id, accepted->state.id) ||
		    ret->state.size < accepted->state.size)
			break;
		if (ret->state.size > accepted->state.size)
			return NULL;
		await_write(file->fd);
		if (only_attributes_changed(file, accepted, &ret->state))
			return NULL;
	}
	return changed();
}

/* Called after reading: a write dates the file before it changes any byte. */
static struct error *verify(struct file *file)
{
	struct accepted_state accepted = accepted_state(file), now = { 0 };
	TRY(examine(file->fd, &accepted.state, &now.state));
	if (file_state_equal(&now.state, &accepted.state))
		return NULL;
	TRY(explain_change(file, &accepted, &now));
	if (!starts_like(file, file))
		return changed();
	SCOPED_LOCK(&file->root->mutex);
	if (now.state.size >= file->accepted.state.size &&
	    now.counts.attributes >= file->accepted.counts.attributes)
		file->accepted = now;
	return NULL;
}

struct error *file_read(struct file *file, uint64_t offset, size_t size, void *data)
{
	/* Any long walk through a trace comes by here. */
	TRY(interrupt_check());
	struct error *err = acquire(file);
	if (!err) {
		err = read_exactly(file->fd, offset, size, data);
		if (!err)
			err = verify(file);
		release(file);
	}
	if (unlikely(err))
		err->code = EIO;
	return error_prefix(err, "%s", file->name);
}

static bool copy_recalled(struct file *file, uint64_t offset, size_t size, void *data)
{
	SCOPED_LOCK(&file->root->mutex);
	bool is_known = file->recalled.offset == offset && file->recalled.size == size;
	if (is_known)
		memcpy(data, file->recalled.bytes, size);
	return is_known;
}

struct error *file_recall(struct file *file, uint64_t offset, size_t size, void *data)
{
	if (copy_recalled(file, offset, size, data))
		return NULL;
	TRY(file_read(file, offset, size, data));
	if (size <= MOST_RECALLED_BYTES) {
		SCOPED_LOCK(&file->root->mutex);
		file->recalled.offset = offset;
		file->recalled.size = size;
		memcpy(file->recalled.bytes, data, size);
	}
	return NULL;
}
