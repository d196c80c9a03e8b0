#include "index/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/vector.h"
#include "index/store.h"

/* The XDG specification has relative paths ignored. */
static const char *absolute_variable(const char *name)
{
	const char *value = getenv(name);
	return value && *value == '/' ? value : NULL;
}

#define INDEX_SUFFIX ".sqlite"
#define UNPACKED_SUFFIX ".unpacked"

static struct error *entry_path(uint64_t key, const char *suffix, char **ret)
{
	const char *base = absolute_variable("XDG_CACHE_HOME"), *below = "";
	if (!base) {
		base = absolute_variable("HOME");
		below = "/.cache";
		/* That is what mount.fuse3 says, whoever mounts. */
		if (base && streq(base, "/root") && geteuid() != 0)
			base = NULL;
	}
	/* mount(8) leaves the environment out. */
	const struct passwd *user = base ? NULL : getpwuid(geteuid());
	if (!base && !user)
		return error_create(ENOENT, "there is no home directory for the cache");
	*ret = xasprintf("%s%s/ctffs/%016" PRIx64 "%s", base ? base : user->pw_dir, below, key,
			 suffix);
	return NULL;
}

struct error *cache_path(const char *trace, char **ret)
{
	return entry_path(hash_string(0, trace), INDEX_SUFFIX, ret);
}

static char *directory_of(const char *path)
{
	return xstrndup(path, (size_t)(strrchr(path, '/') - path));
}

struct error *cache_prepare(const char *path)
{
	AUTO_FREE char *directory = directory_of(path);
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		AUTO_FREE char *ancestor = xstrndup(path, (size_t)(slash - path));
		if (access(ancestor, F_OK) != 0 && mkdir(ancestor, 0700) != 0 && errno != EEXIST)
			return error_from_errno("cannot make %s", ancestor);
	}
	struct stat status;
	if (stat(directory, &status) != 0)
		return error_from_errno("%s", directory);
	if (status.st_uid != geteuid())
		return error_create(EPERM, "%s belongs to another user", directory);
	/* A link may lead to a directory that is not only ours. */
	if (lstat(directory, &status) == 0 && S_ISDIR(status.st_mode) && status.st_mode & 077 &&
	    chmod(directory, status.st_mode & 0700) != 0)
		return error_from_errno("cannot make %s private", directory);
	return NULL;
}

/* Whether @fd, which is locked, is still what has the name @path. */
static bool is_still_named(int fd, const char *path)
{
	struct stat held, named;
	return fstat(fd, &held) == 0 && lstat(path, &named) == 0 && held.st_ino == named.st_ino;
}

struct error *cache_hold_unpacked(uint64_t key, char **path, int *lock_fd)
{
	TRY(entry_path(key, UNPACKED_SUFFIX, path));
	TRY(cache_prepare(*path));
	/* Until it is locked, another command may prune it. */
	for (;;) {
		if (mkdir(*path, 0700) != 0 && errno != EEXIST)
			return error_from_errno("cannot make %s", *path);
		AUTO_FD fd = open(*path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (fd < 0 ? errno != ENOENT : flock(fd, LOCK_SH) != 0)
			return error_from_errno("cannot lock %s", *path);
		if (fd >= 0 && is_still_named(fd, *path)) {
			futimens(fd, NULL);
			*lock_fd = fd;
			fd = -1;
			return NULL;
		}
	}
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	remove(path);
	return 0;
}

void cache_remove_tree(const char *path)
{
	nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void cache_remove_unpacked(const char *path)
{
	AUTO_FD fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && is_still_named(fd, path))
		cache_remove_tree(path);
}

struct cached {
	char *path;
	time_t used;
	uint64_t size;
	bool is_incomplete;
};

static int compare_newest_first(const void *a, const void *b)
{
	return COMPARE(((const struct cached *)b)->used, ((const struct cached *)a)->used);
}

/* Both take over @path. */
static struct cached examine_index(char *path)
{
	struct cached index = { path };
	for (size_t i = 0; i < STORE_SUFFIX_COUNT; i++) {
		AUTO_FREE char *file = xasprintf("%s%s", path, store_suffixes[i]);
		struct stat status;
		if (lstat(file, &status) == 0) {
			index.used = MAX(index.used, status.st_mtime);
			index.size += (uint64_t)status.st_size;
		}
	}
	return index;
}

static struct cached examine_unpacked(char *path)
{
	struct cached unpacked = { path };
	struct stat status;
	if (lstat(path, &status) == 0)
		unpacked.used = status.st_mtime;
	AUTO_FREE char *name = xasprintf("%s/" CACHE_RECEIPT, path);
	AUTO_FD fd = open(name, O_RDONLY | O_CLOEXEC);
	unpacked.is_incomplete =
		fd < 0 || read(fd, &unpacked.size, sizeof(unpacked.size)) != sizeof(unpacked.size);
	return unpacked;
}

struct cached_kind {
	const char *suffix;
	struct cached (*examine)(char *path);
	void (*remove)(const char *path);
};

static bool is_entry(const char *name, const char *suffix)
{
	return strspn(name, "0123456789abcdef") == 16 && streq(name + 16, suffix);
}

void cache_visit_unpacked(bool (*visit)(void *arg, uint64_t key, const char *path), void *arg)
{
	AUTO_FREE char *any = NULL;
	error_destroy(entry_path(0, UNPACKED_SUFFIX, &any));
	AUTO_FREE char *directory = any ? directory_of(any) : NULL;
	DIR *stream = directory ? opendir(directory) : NULL;
	if (!stream)
		return;
	for (const struct dirent *entry; (entry = readdir(stream));) {
		AUTO_FREE char *path = xasprintf("%s/%s", directory, entry->d_name);
		if (is_entry(entry->d_name, UNPACKED_SUFFIX) &&
		    !visit(arg, strtoull(entry->d_name, NULL, 16), path))
			break;
	}
	closedir(stream);
}

/* The entry @path stays, unless it is incomplete. */
static void prune(const struct cached_kind *kind, const char *path, uint64_t limit)
{
	AUTO_FREE char *directory = directory_of(path);
	DIR *stream = opendir(directory);
	if (!stream)
		return;
	AUTO_VECTOR(struct cached) others = { 0 };
	uint64_t total = 0;
	for (struct dirent *entry; (entry = readdir(stream));) {
		const char *name = entry->d_name;
		if (!is_entry(name, kind->suffix))
			continue;
		struct cached cached = kind->examine(xasprintf("%s/%s", directory, name));
		if (streq(cached.path, path) && !cached.is_incomplete) {
			total = cached.size;
			free(cached.path);
		} else {
			vector_push(&others, cached);
		}
	}
	closedir(stream);
	vector_sort(&others, compare_newest_first);
	vector_for_each(cached, &others) {
		if ((total += cached->size) > limit || cached->is_incomplete)
			kind->remove(cached->path);
		free(cached->path);
	}
}

void cache_prune_unpacked(const char *path, uint64_t limit)
{
	prune(&(struct cached_kind){ UNPACKED_SUFFIX, examine_unpacked, cache_remove_unpacked },
	      path, limit);
}

void cache_prune(const char *path, uint64_t limit)
{
	utimensat(AT_FDCWD, path, NULL, 0);
	prune(&(struct cached_kind){ INDEX_SUFFIX, examine_index, store_remove }, path, limit);
	cache_prune_unpacked(path, limit);
}
