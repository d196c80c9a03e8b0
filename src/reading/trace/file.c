#include "trace/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <time.h>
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

static struct file_digest *digest_create(void)
{
	struct file_digest *digest = xcalloc(1, sizeof(*digest));
	digest->references = 1;
	page_hashes_init(&digest->pages);
	return digest;
}

static struct file_digest *digest_get(struct file_digest *digest)
{
	digest->references++;
	return digest;
}

static void digest_put(struct file_digest *digest)
{
	if (!digest || --digest->references)
		return;
	page_hashes_deinit(&digest->pages);
	free(digest);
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
	file->digest = digest_create();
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
	    !file_state_equal(state, &earlier->accepted.state) || earlier->digest->has_mismatch)
		return false;
	*file = (struct file){ root,
			       xstrdup(name),
			       *state,
			       earlier->fingerprint,
			       watch_get(earlier->watch),
			       digest_get(earlier->digest),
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
	digest_put(file->digest);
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

/* Finds the file's state now, and whether it has only grown or only has other attributes. */
static struct error *explain_change(struct file *file, const struct accepted_state *accepted,
				    struct accepted_state *ret)
{
	ret->may_be_overwritten = accepted->may_be_overwritten;
	/* A tracer's write sets the dates before the size, so it may be an append half made. */
	for (int tries = 0; tries <= 20; tries++) {
		ret->counts = watch_counts(file->watch);
		TRY(examine(file->fd, &accepted->state, &ret->state));
		if (!file_id_equal(ret->state.id, accepted->state.id) ||
		    ret->state.size < accepted->state.size)
			return changed();
		if (ret->state.size > accepted->state.size)
			return NULL;
		await_write(file->fd);
		if (only_attributes_changed(file, accepted, &ret->state))
			return NULL;
	}
	ret->may_be_overwritten = true;
	return NULL;
}

/* Called after reading: a write dates the file before it changes any byte. */
static struct error *verify_state(struct file *file, struct accepted_state *ret)
{
	struct accepted_state accepted = *ret = accepted_state(file);
	TRY(examine(file->fd, &accepted.state, &ret->state));
	if (file_state_equal(&ret->state, &accepted.state))
		return NULL;
	file->digest->state_has_changed = true;
	TRY(explain_change(file, &accepted, ret));
	if (!starts_like(file, file))
		return changed();
	SCOPED_LOCK(&file->root->mutex);
	ret->may_be_overwritten |= file->accepted.may_be_overwritten;
	file->accepted.may_be_overwritten = ret->may_be_overwritten;
	if (ret->state.size >= file->accepted.state.size &&
	    ret->counts.attributes >= file->accepted.counts.attributes)
		file->accepted = *ret;
	return NULL;
}

static struct error *read_pages(void *arg, uint64_t offset, size_t size, char *out)
{
	struct file *file = arg;
	TRY(acquire(file));
	struct error *err = read_exactly(file->fd, offset, size, out);
	release(file);
	return err;
}

static struct file_range range_of(struct file *file, uint64_t offset, uint64_t size,
				  const void *data)
{
	return (struct file_range){ offset, size, data, file->state.size, read_pages, file };
}

static struct error *compare_with_digest(struct file_digest *digest, const struct file_range *range)
{
	bool matches;
	TRY(page_hashes_match(&digest->pages, range, &matches));
	if (matches)
		return NULL;
	digest->has_mismatch = true;
	return changed();
}

static struct error *read_verified(struct file *file, uint64_t offset, size_t size, void *data,
				   bool hashes)
{
	struct file_digest *digest = file->digest;
	struct file_range range = range_of(file, offset, size, data);
	struct accepted_state now;
	TRY(read_exactly(file->fd, offset, size, data));
	TRY(verify_state(file, &now));
	if (now.may_be_overwritten && (hashes || !digest->has_all_events) &&
	    !page_hashes_cover(&digest->pages, &range))
		return changed();
	if (digest->state_has_changed)
		TRY(compare_with_digest(digest, &range));
	return hashes ? page_hashes_add(&digest->pages, &range) : NULL;
}

static struct error *name_failure(const struct file *file, struct error *err)
{
	if (unlikely(err) && err->code != EINTR)
		err->code = EIO;
	return error_prefix(err, "%s", file->name);
}

static struct error *open_and_read(struct file *file, uint64_t offset, size_t size, void *data,
				   bool hashes)
{
	/* Any long walk through a trace comes by here. */
	TRY(interrupt_check());
	struct error *err = acquire(file);
	if (!err) {
		err = read_verified(file, offset, size, data, hashes);
		release(file);
	}
	return name_failure(file, err);
}

struct error *file_read(struct file *file, uint64_t offset, size_t size, void *data)
{
	return open_and_read(file, offset, size, data, true);
}

struct error *file_reread(struct file *file, uint64_t offset, size_t size, void *data)
{
	return open_and_read(file, offset, size, data, false);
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

static struct error *reread_pages(void *file, uint64_t offset, size_t size, char *out)
{
	return file_reread(file, offset, size, out);
}

struct error *file_hash(struct file *file, uint64_t offset, uint64_t size)
{
	struct file_range range = { offset, size, NULL, file->state.size, reread_pages, file };
	return page_hashes_add(&file->digest->pages, &range);
}

struct error *file_matches(struct file *file, struct page_hashes *pages, bool *ret)
{
	struct file_range all = { 0, file->state.size, NULL, file->state.size, reread_pages, file };
	return page_hashes_match(pages, &all, ret);
}

void file_await_new_date(const struct file *file)
{
	/* Dates come from a clock that ticks every few milliseconds. FAT rounds them to 2 s. */
	struct timespec tick, now;
	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	clock_gettime(CLOCK_REALTIME, &now);
	int64_t step = file->state.changed % NS_PER_S ? tick.tv_nsec : 2 * NS_PER_S;
	wide_int age = (wide_int)now.tv_sec * NS_PER_S + now.tv_nsec - file->state.changed;
	if (age >= 0 && age < step)
		usleep((useconds_t)((step - age) / 1000 + 1));
}

static bool succeeded(struct error *err)
{
	error_destroy(err);
	return !err;
}

/* Of a file whose state has changed since @earlier, but which is no shorter. */
static bool has_earlier_bytes(struct file *file, const struct file *earlier)
{
	struct file_digest *digest = earlier->digest;
	uint64_t size = earlier->state.size;
	bool has_grown = file->state.size > size;
	digest->state_has_changed = true;
	digest->has_all_events = false;
	/* The fingerprint moves on from the old last page, so the digest takes that over. */
	struct file_range last_page = range_of(file, size - size % HASHED_PAGE_BYTES, 1, NULL);
	struct file_range all = range_of(file, 0, size, NULL);
	if (!succeeded(has_grown ? page_hashes_add(&digest->pages, &last_page)
				 : compare_with_digest(digest, &all)))
		return false;
	digest->unchecked_bytes = has_grown ? file->state.size : 0;
	return starts_like(file, earlier);
}

bool file_extends(struct file *file, const struct file *earlier)
{
	const struct file_state *now = &file->state, *then = &earlier->state;
	if (!file_id_equal(now->id, then->id) || now->size < then->size ||
	    earlier->digest->has_mismatch ||
	    !(file_state_equal(now, then) || has_earlier_bytes(file, earlier)))
		return false;
	digest_put(file->digest);
	file->digest = digest_get(earlier->digest);
	return true;
}

bool file_recheck(struct file *file, uint64_t *allowance)
{
	struct file_digest *digest = file->digest;
	while (digest->unchecked_bytes && *allowance && !digest->has_mismatch) {
		/* It goes round, so that a file that keeps growing is still checked to its end. */
		if (digest->next_offset >= file->state.size)
			digest->next_offset = 0;
		uint64_t size = MIN(file->state.size - digest->next_offset, *allowance);
		struct file_range range = range_of(file, digest->next_offset, size, NULL);
		/* A file that cannot be read has moved or shrunk, which the next search shows. */
		if (!succeeded(compare_with_digest(digest, &range)))
			break;
		digest->next_offset += size;
		digest->unchecked_bytes -= MIN(digest->unchecked_bytes, size);
		*allowance -= size;
	}
	return !digest->has_mismatch;
}
