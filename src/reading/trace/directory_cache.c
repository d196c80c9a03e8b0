/*
 * inotify only says which directories to read again, and is not always there to say so: watches run
 * out, and it sees neither other hosts nor writes through a link or a mapping. So:
 *
 * 1. A directory for which it cannot vouch is read every time, unless LTTng has archived it.
 * 2. A sweep reads a few of the rest in turn, and so all of a small trace.
 */
#include "trace/directory_cache.h"

#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/interrupt.h"

/* About a millisecond of work. */
#define ENTRIES_PER_SWEEP 512

/* An archived chunk is complete, but a copy of it may still be arriving. */
#define ARCHIVE_SETTLES_NS (10 * NS_PER_S)

#define WATCHED_EVENTS \
	(IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVE | \
	 IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR)

#define ZFS_MAGIC 0x2fc12fc1

/* inotify has one for an inode, whatever the paths that lead to it. */
struct directory_watch {
	int descriptor;
	unsigned int users;
	uint64_t events;
	bool is_local;
};

struct cached_directory {
	char *path;
	enum directory_detail detail;
	struct arena arena;
	struct directory directory;
	struct directory_watch *watch; /* or NULL */
	uint64_t events; /* of its watch, when it was read */
	int64_t changed; /* by monotonic_ns() */
	bool is_archived, is_stale, is_used;
};

struct directory_cache {
	struct root *root;
	int fd;
	struct map watches; /* by descriptor */
	struct map by_path[DIRECTORY_STATES + 1];
	VECTOR(struct cached_directory *) list;
	size_t next_swept; /* in @list */
	ssize_t sweep_allowance; /* in entries; below 0 after a large directory */
};

struct directory_cache *directory_cache_create(struct root *root)
{
	return xmemdup(&(struct directory_cache){ root, inotify_init1(IN_CLOEXEC | IN_NONBLOCK) },
		       sizeof(struct directory_cache));
}

static void put_watch(struct directory_cache *cache, struct directory_watch *watch)
{
	if (!watch || --watch->users)
		return;
	inotify_rm_watch(cache->fd, watch->descriptor);
	map_remove(&cache->watches, &watch->descriptor, sizeof(watch->descriptor));
	free(watch);
}

static void forget(struct directory_cache *cache, struct cached_directory *cached)
{
	put_watch(cache, cached->watch);
	map_remove(&cache->by_path[cached->detail], cached->path, strlen(cached->path));
	arena_deinit(&cached->arena);
	free(cached->path);
	free(cached);
}

void directory_cache_destroy(struct directory_cache *cache)
{
	if (!cache)
		return;
	vector_for_each(cached, &cache->list)
		forget(cache, *cached);
	free(cache->list.items);
	map_deinit(&cache->watches);
	for (size_t i = 0; i < ARRAY_SIZE(cache->by_path); i++)
		map_deinit(&cache->by_path[i]);
	if (cache->fd >= 0)
		close(cache->fd);
	free(cache);
}

int directory_cache_fd(const struct directory_cache *cache)
{
	return cache->fd;
}

static void take_event(struct directory_cache *cache, const struct inotify_event *event)
{
	struct directory_watch *watch = map_find(&cache->watches, &event->wd, sizeof(event->wd));
	if (watch)
		watch->events++;
	for (size_t i = 0; event->mask & IN_Q_OVERFLOW && i < cache->list.count; i++)
		cache->list.items[i]->is_stale = true;
}

bool directory_cache_take_events(struct directory_cache *cache)
{
	char bytes[64 * KIB];
	ssize_t size = read(cache->fd, bytes, sizeof(bytes));
	struct inotify_event event;
	for (ssize_t at = 0; at < size; at += (ssize_t)(sizeof(event) + event.len)) {
		memcpy(&event, bytes + at, sizeof(event));
		take_event(cache, &event);
	}
	return size > 0;
}

/* Whether every write to @path's filesystem is known to go through this kernel. */
static bool is_local(const char *path)
{
	static const uint32_t types[] = { EXT4_SUPER_MAGIC,	XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
					  F2FS_SUPER_MAGIC,	TMPFS_MAGIC,	 ZFS_MAGIC,
					  OVERLAYFS_SUPER_MAGIC };
	struct statfs status;
	if (statfs(path, &status) != 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if ((uint32_t)status.f_type == types[i])
			return true;
	}
	return false;
}

static struct directory_watch *get_watch(struct directory_cache *cache, const char *directory)
{
	/* Through the descriptor, since the path may lead into our own mount. */
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d/%s", cache->root->fd, directory);
	int descriptor = inotify_add_watch(cache->fd, path, WATCHED_EVENTS);
	if (descriptor < 0)
		return NULL;
	void **slot = map_slot(&cache->watches, &descriptor, sizeof(descriptor));
	if (!*slot)
		*slot = xmemdup(&(struct directory_watch){ descriptor, .is_local = is_local(path) },
				sizeof(struct directory_watch));
	struct directory_watch *watch = *slot;
	watch->users++;
	return watch;
}

/* When a directory takes another's place, those below it get no event. */
static void mark_replaced(struct directory_cache *cache, const struct directory *parent)
{
	for (size_t i = 0; i < parent->entry_count; i++) {
		const struct directory_entry *entry = &parent->entries[i];
		for (size_t j = 0; S_ISDIR(entry->mode) && j < ARRAY_SIZE(cache->by_path); j++) {
			struct cached_directory *child = map_get(&cache->by_path[j], entry->path);
			if (child && !file_id_equal(child->directory.id, entry->state.id))
				child->is_stale = true;
		}
	}
}

/* Returns whether it has changed. The watch comes first, so that no change falls between. */
static bool read_again(struct directory_cache *cache, struct cached_directory *cached)
{
	struct directory_watch *watch = get_watch(cache, cached->path);
	put_watch(cache, cached->watch);
	cached->watch = watch;
	cached->events = watch ? watch->events : 0;
	cached->is_stale = false;
	uint64_t hash = cached->directory.hash;
	arena_deinit(&cached->arena);
	cached->directory =
		directory_read(cache->root, cached->path, cached->detail, &cached->arena);
	if (cached->directory.hash == hash)
		return false;
	cached->changed = monotonic_ns();
	mark_replaced(cache, &cached->directory);
	return true;
}

static bool is_due(const struct cached_directory *cached, int64_t now)
{
	const struct directory_watch *watch = cached->watch;
	if (cached->is_stale || (watch && watch->events != cached->events))
		return true;
	if (watch && watch->is_local && !cached->directory.has_aliases && !cached->directory.error)
		return false;
	return !cached->is_archived || now - cached->changed < ARCHIVE_SETTLES_NS;
}

static bool sweep(struct directory_cache *cache)
{
	bool changed = false;
	cache->sweep_allowance = MIN(cache->sweep_allowance, 0) + ENTRIES_PER_SWEEP;
	for (size_t i = 0; i < cache->list.count && cache->sweep_allowance > 0; i++) {
		cache->next_swept %= cache->list.count;
		struct cached_directory *cached = cache->list.items[cache->next_swept++];
		changed |= read_again(cache, cached);
		/* Opening and watching it take about as long as four entries. */
		cache->sweep_allowance -= (ssize_t)cached->directory.entry_count + 4;
	}
	return changed;
}

bool directory_cache_refresh(struct directory_cache *cache, bool sweeps)
{
	bool changed = sweeps && sweep(cache);
	int64_t now = monotonic_ns();
	vector_for_each(cached, &cache->list) {
		if (!is_due(*cached, now))
			continue;
		cache->root->directories_read++;
		changed |= read_again(cache, *cached);
	}
	return changed;
}

static bool is_archived(const char *path)
{
	const char *archives = strstr(path, "archives/");
	if (!archives)
		return false;
	const char *rest = strchr(archives, '/') + 1;
	AUTO_FREE char *name = xstrndup(rest, strcspn(rest, "/"));
	return names_chunk(name);
}

struct directory directory_cache_get(struct directory_cache *cache, const char *path,
				     enum directory_detail detail)
{
	struct cached_directory *cached = map_get(&cache->by_path[detail], path);
	if (!cached) {
		cached = xmalloc(sizeof(*cached));
		*cached = (struct cached_directory){ xstrdup(path), detail,
						     .is_archived = is_archived(path),
						     .is_stale = true };
		map_put(&cache->by_path[detail], path, cached);
		vector_push(&cache->list, cached);
	}
	/* What a search has been given must last until its end. */
	if (cached->is_stale && !cached->is_used) {
		cache->root->directories_read++;
		read_again(cache, cached);
	}
	cached->is_used = true;
	return cached->directory;
}

void directory_cache_prune(struct directory_cache *cache)
{
	size_t kept = 0;
	vector_for_each(item, &cache->list) {
		struct cached_directory *cached = *item;
		if (!cached->is_used) {
			forget(cache, cached);
			continue;
		}
		cached->is_used = false;
		cache->list.items[kept++] = cached;
	}
	cache->list.count = kept;
}
