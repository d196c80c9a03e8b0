/*
 * To drop or store a page, the kernel waits for any READ of it, and no signal ends that wait. It
 * fails a daemon's requests only when the daemon's descriptor is released, which a waiting thread
 * prevents. So a daemon that died in a notification would wait for itself for good, and its readers
 * with it. Hence:
 *
 * 1. The watchdog writes the notifications, to a clone of the descriptor. The daemon can always
 *    die or release its own, and that fails the requests that it had taken.
 * 2. Once the daemon is dead or ending, the watchdog refuses the requests that nobody has taken.
 *
 * libfuse's auto_unmount is not used: before 3.15 it does nothing for an ordinary user, and it has
 * even root mount through fusermount3, which refuses context= and which AppArmor may confine.
 */
#include "fuse/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "base/interrupt.h"
#include "fuse/filesystem.h"

/* How soon each process notices that the other is ending. */
#define POLL_MS 10

struct watchdog {
	struct fuse_session *session;
	pid_t pid; /* -1 if there is none */
	/* To the other process: a notification one way, then back whether it was written. */
	int socket;
	pthread_mutex_t mutex; /* over such an exchange */
	int clone; /* in the watchdog; -1 if /dev/fuse cannot be opened */
	_Atomic bool is_done;
};

/* As the kernel takes it; header.len tells how much of it. */
struct notification {
	struct fuse_out_header header;
	union {
		struct fuse_notify_inval_inode_out drop;
		struct fuse_notify_store_out store;
	};
	char stored;
};

/* A notification fails if the kernel has forgotten the inode, a reply if none was awaited. */
static void write_message(int device, const struct fuse_out_header *message)
{
	__attribute__((unused)) ssize_t written = write(device, message, message->len);
}

static int clone_device(int device)
{
	int clone = open("/dev/fuse", O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (clone < 0 || ioctl(clone, FUSE_DEV_IOC_CLONE, &(uint32_t){ (uint32_t)device }) == 0)
		return clone;
	close(clone);
	return -1;
}

static void *refuse_requests(void *arg)
{
	struct watchdog *watchdog = arg;
	poll(&(struct pollfd){ watchdog->socket, POLLRDHUP }, 1, -1);
	size_t size = FUSE_MIN_READ_BUFFER;
	AUTO_POINTER(struct fuse_in_header) request = xmalloc(size);
	while (!watchdog->is_done) {
		if (read(watchdog->clone, request, size) > 0)
			write_message(watchdog->clone,
				      &(struct fuse_out_header){ sizeof(struct fuse_out_header),
								 -ENOTCONN, request->unique });
		else if (errno == EINVAL) /* it must have room for the largest WRITE */
			request = xreallocarray(request, size *= 2, 1);
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ watchdog->clone, POLLIN }, 1, POLL_MS);
		else
			break;
	}
	return NULL;
}

static void relay_until_death(struct watchdog *watchdog)
{
	pthread_t refuser;
	bool relays = watchdog->clone >= 0 &&
		      pthread_create(&refuser, NULL, refuse_requests, watchdog) == 0;
	struct notification notification;
	while (recv(watchdog->socket, &notification, sizeof(notification), 0) > 0) {
		if (relays)
			write_message(watchdog->clone, &notification.header);
		send(watchdog->socket, &relays, sizeof(relays), MSG_NOSIGNAL);
	}
	/* The daemon may only have shut its end down; this waits until it is closed. */
	poll(&(struct pollfd){ watchdog->socket, 0 }, 1, -1);
	watchdog->is_done = true;
	if (relays)
		pthread_join(refuser, NULL);
	close_at(&watchdog->clone);
}

static _Noreturn void watch(struct watchdog *watchdog, const char *mount_point)
{
	/* What is aimed at the daemon, its name or its process group should miss. */
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	prctl(PR_SET_NAME, "fuse-watchdog");
	setsid();
	/* That lets go of the daemon's descriptor, and leaves libfuse one to close. */
	dup2(watchdog->socket, fuse_session_fd(watchdog->session));

	relay_until_death(watchdog);
	/* Something else may have been mounted there by now. */
	if (mount_point && statfs(mount_point, &(struct statfs){ 0 }) != 0 &&
	    (errno == ENOTCONN || errno == ECONNABORTED))
		fuse_session_unmount(watchdog->session);
	_exit(0);
}

struct watchdog *watchdog_start(struct fuse_session *session, const char *mount_point)
{
	struct watchdog *watchdog = xmalloc(sizeof(*watchdog));
	*watchdog = (struct watchdog){ .session = session, .pid = -1, .socket = -1 };
	pthread_mutex_init(&watchdog->mutex, NULL);
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return watchdog;
	watchdog->clone = clone_device(fuse_session_fd(session));
	watchdog->pid = fork();
	watchdog->socket = ends[!watchdog->pid];
	close(ends[!!watchdog->pid]);
	if (!watchdog->pid)
		watch(watchdog, mount_point);
	close_at(&watchdog->clone);
	return watchdog;
}

void watchdog_stop(struct watchdog *watchdog)
{
	if (watchdog->pid > 0) {
		kill(watchdog->pid, SIGKILL);
		waitpid(watchdog->pid, NULL, 0);
	}
	close_at(&watchdog->socket);
	pthread_mutex_destroy(&watchdog->mutex);
	free(watchdog);
}

/* An ending session takes no more requests, and libfuse drops those that it was just taking. */
static void abandon_requests(struct watchdog *watchdog)
{
	shutdown(watchdog->socket, SHUT_WR);
	int device = fuse_session_fd(watchdog->session);
	AUTO_FD clone = clone_device(device);
	if (clone >= 0)
		dup2(clone, device);
}

/* Whether the watchdog has written it. */
static bool delegate(struct watchdog *watchdog, const struct notification *notification)
{
	SCOPED_LOCK(&watchdog->mutex);
	if (send(watchdog->socket, notification, notification->header.len, MSG_NOSIGNAL) < 0)
		return false;
	while (poll(&(struct pollfd){ watchdog->socket, POLLIN }, 1, POLL_MS) <= 0) {
		/* No thread of ours will answer the READ that it may be waiting for. */
		if (fuse_session_exited(watchdog->session))
			abandon_requests(watchdog);
	}
	bool written = false;
	return recv(watchdog->socket, &written, sizeof(written), 0) > 0 && written;
}

static void notify(struct watchdog *watchdog, struct notification *notification, int code,
		   size_t size)
{
	notification->header =
		(struct fuse_out_header){ (uint32_t)(sizeof(notification->header) + size), code };
	if (!delegate(watchdog, notification))
		write_message(fuse_session_fd(watchdog->session), &notification->header);
}

void watchdog_drop_pages(struct watchdog *watchdog, uint64_t inode, uint64_t offset, uint64_t size)
{
	struct notification notification = { .drop = { inode, (int64_t)offset, (int64_t)size } };
	notify(watchdog, &notification, FUSE_NOTIFY_INVAL_INODE, sizeof(notification.drop));
}

void watchdog_store_byte(struct watchdog *watchdog, uint64_t inode, uint64_t offset, char byte)
{
	struct notification notification = { .store = { inode, offset, 1 }, .stored = byte };
	notify(watchdog, &notification, FUSE_NOTIFY_STORE, sizeof(notification.store) + 1);
}
