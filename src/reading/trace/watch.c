#include "trace/watch.h"

#include <sys/inotify.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/map.h"

/* All of a user's programs share one allowance of watches. */
#define MOST_WATCHES 4096

#define ATTRIBUTE_EVENTS (IN_ATTRIB | IN_MOVE_SELF)
#define WATCHED_EVENTS (ATTRIBUTE_EVENTS | IN_MODIFY | IN_OPEN | IN_CLOSE_WRITE)

struct watcher {
	pthread_mutex_t mutex;
	int fd; /* -1 if there is no inotify to be had */
	struct map watches; /* by descriptor */
	uint64_t overflows;
};

struct watch {
	struct watcher *watcher;
	int descriptor;
	unsigned int users; /* inotify has one watch for an inode */
	uint32_t last_event;
	struct change_counts counts;
};

struct watcher *watcher_create(void)
{
	struct watcher *watcher = xcalloc(1, sizeof(*watcher));
	pthread_mutex_init(&watcher->mutex, NULL);
	watcher->fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	return watcher;
}

/*
 * The last close of an inotify descriptor sleeps for about 10 ms, as long as a short command runs.
 * Sent to a socket along with that socket itself, it is left to the kernel's garbage collector.
 */
static void close_in_background(int fd)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, pair) != 0) {
		close(fd);
		return;
	}
	const int sent[] = { fd, pair[1] };
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(sent))] = { 0 };
	struct msghdr message = { .msg_control = control, .msg_controllen = sizeof(control) };
	struct cmsghdr *header = CMSG_FIRSTHDR(&message);
	*header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(sent)),
				    .cmsg_level = SOL_SOCKET,
				    .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(header), sent, sizeof(sent));
	sendmsg(pair[0], &message, 0);
	close(fd);
	close(pair[0]);
	close(pair[1]);
}

void watcher_destroy(struct watcher *watcher)
{
	if (!watcher)
		return;
	if (watcher->fd >= 0)
		close_in_background(watcher->fd);
	map_deinit(&watcher->watches);
	pthread_mutex_destroy(&watcher->mutex);
	free(watcher);
}

static void count_event(struct watch *watch, uint32_t event)
{
	/* `touch` sets the dates before it closes the file. */
	watch->counts.bare_closes +=
		event & IN_CLOSE_WRITE && !(watch->last_event & (IN_ATTRIB | IN_MODIFY));
	watch->counts.writes += (event & IN_MODIFY) != 0;
	watch->counts.attributes += (event & ATTRIBUTE_EVENTS) != 0;
	watch->last_event = event;
}

static void read_events(struct watcher *watcher)
{
	/* Events of a file that is watched itself have no name, and so one size. */
	struct inotify_event event;
	while (read(watcher->fd, &event, sizeof(event)) == sizeof(event)) {
		struct watch *watch = map_find(&watcher->watches, &event.wd, sizeof(event.wd));
		if (watch)
			count_event(watch, event.mask);
		watcher->overflows += (event.mask & IN_Q_OVERFLOW) != 0;
	}
}

void watcher_catch_up(struct watcher *watcher)
{
	SCOPED_LOCK(&watcher->mutex);
	read_events(watcher);
}

struct watch *watch_add(struct watcher *watcher, int fd)
{
	SCOPED_LOCK(&watcher->mutex);
	if (watcher->watches.count >= MOST_WATCHES)
		return NULL;
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	int descriptor = inotify_add_watch(watcher->fd, path, WATCHED_EVENTS);
	if (descriptor < 0)
		return NULL;
	void **slot = map_slot(&watcher->watches, &descriptor, sizeof(descriptor));
	if (!*slot)
		*slot = xmemdup(&(struct watch){ watcher, descriptor }, sizeof(struct watch));
	struct watch *watch = *slot;
	watch->users++;
	return watch;
}

struct watch *watch_get(struct watch *watch)
{
	if (!watch)
		return NULL;
	SCOPED_LOCK(&watch->watcher->mutex);
	watch->users++;
	return watch;
}

void watch_remove(struct watch *watch)
{
	if (!watch)
		return;
	struct watcher *watcher = watch->watcher;
	SCOPED_LOCK(&watcher->mutex);
	if (--watch->users)
		return;
	inotify_rm_watch(watcher->fd, watch->descriptor);
	map_remove(&watcher->watches, &watch->descriptor, sizeof(watch->descriptor));
	free(watch);
}

struct change_counts watch_counts(struct watch *watch)
{
	if (!watch)
		return (struct change_counts){ 0 };
	SCOPED_LOCK(&watch->watcher->mutex);
	read_events(watch->watcher);
	watch->counts.overflows = watch->watcher->overflows;
	return watch->counts;
}
