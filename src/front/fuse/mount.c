#include "fuse/mount.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "fuse/operations.h"
#include "fuse/watchdog.h"

/* Each reader that waits for the index holds a thread, and interrupts need a free one. */
#define MOST_THREADS 4096

#define FUSE_DEVICE makedev(10, 229)

/* What mount(8) and fstab pass along, and what this filesystem decides itself. */
static bool is_ignored(const char *option)
{
	static const char *const ignored[] = {
		"rw",	       "dev",	   "suid",    "exec",	  "relatime",	"norelatime",
		"strictatime", "lazytime", "atime",   "diratime", "nodiratime", "defaults",
		"auto",	       "noauto",   "user",    "users",	  "nouser",	"owner",
		"group",       "nofail",   "_netdev",
	};
	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++) {
		if (streq(option, ignored[i]))
			return true;
	}
	return skip_prefix(option, "x-") || skip_prefix(option, "comment=") ||
	       skip_prefix(option, "user=");
}

/* libfuse and fusermount3 print their complaints. They are caught, to be one message of ours. */
struct capture {
	int file, saved[2];
};

static struct capture capture_begin(void)
{
	struct capture capture = { memfd_create("messages", MFD_CLOEXEC), { -1, -1 } };
	for (int i = 0; capture.file >= 0 && i < 2; i++) {
		if ((capture.saved[i] = fcntl(STDOUT_FILENO + i, F_DUPFD_CLOEXEC, 3)) >= 0)
			dup2(capture.file, STDOUT_FILENO + i);
	}
	return capture;
}

/* If @failed, returns an error whose message is the first line caught. */
static struct error *capture_end(struct capture *capture, bool failed)
{
	for (int i = 0; i < 2; i++) {
		if (capture->saved[i] >= 0) {
			dup2(capture->saved[i], STDOUT_FILENO + i);
			close(capture->saved[i]);
		}
	}
	char text[512] = "";
	if (capture->file >= 0) {
		if (pread(capture->file, text, sizeof(text) - 1, 0) < 0)
			*text = '\0';
		close(capture->file);
	}
	text[strcspn(text, "\n")] = '\0';
	return failed ? error_create(EIO, "%s", *text ? text : "libfuse refused") : NULL;
}

static struct error *create_session(const struct mount_options *options, const char *source,
				    struct filesystem *filesystem)
{
	AUTO_FREE char *list = xstrdup("subtype=ctffs");
	AUTO_FREE char *name = xasprintf("fsname=%s", source);
	fuse_opt_add_opt_escaped(&list, name);
	for (size_t i = 0; i < options->fuse_option_count; i++) {
		if (!is_ignored(options->fuse_options[i]))
			fuse_opt_add_opt_escaped(&list, options->fuse_options[i]);
		sscanf(options->fuse_options[i], "max_read=%u", &filesystem->max_read);
	}
	fuse_opt_add_opt(&list, "ro,default_permissions");

	char *words[] = { "ctffs", "-o", list, NULL };
	struct fuse_args args = FUSE_ARGS_INIT(3, words);
	struct capture capture = capture_begin();
	filesystem->session = fuse_session_new(&args, &filesystem_operations,
					       sizeof(filesystem_operations), filesystem);
	fuse_opt_free_args(&args);
	return capture_end(&capture, !filesystem->session);
}

struct error *mount_check_options(const struct mount_options *options)
{
	if (!options->fuse_option_count)
		return NULL;
	struct filesystem unused = { 0 };
	TRY(create_session(options, "ctffs", &unused));
	fuse_session_destroy(unused.session);
	return NULL;
}

bool mount_point_is_descriptor(const char *path)
{
	const char *number = skip_prefix(path, "/dev/fd/");
	struct stat status;
	return number && !number[strspn(number, "0123456789")] && stat(path, &status) == 0 &&
	       S_ISCHR(status.st_mode) && status.st_rdev == FUSE_DEVICE;
}

struct error *mount_resolve_point(const char *path, char **ret)
{
	if (mount_point_is_descriptor(path)) {
		*ret = xstrdup(path);
		return NULL;
	}
	struct stat status;
	/* The kernel answers stat() for a dead mount from its cache. */
	if (statfs(path, &(struct statfs){ 0 }) != 0 && errno == ENOTCONN)
		return error_create(ENOTCONN,
				    "mount point %s: an earlier mount there has died;"
				    " run fusermount3 -u on it",
				    path);
	if (stat(path, &status) != 0)
		return error_from_errno("mount point %s", path);
	if (!S_ISDIR(status.st_mode))
		return error_create(ENOTDIR, "mount point %s: not a directory", path);
	*ret = realpath(path, NULL);
	return *ret ? NULL : error_from_errno("mount point %s", path);
}

static struct error *mount_session(struct fuse_session *session, const char *mount_point)
{
	if (!mount_point_is_descriptor(mount_point) && access("/dev/fuse", F_OK) != 0)
		return error_create(ENODEV, "there is no /dev/fuse: load the fuse module, or read"
					    " without mounting, with `ctffs cat` and `ctffs ls`");
	struct capture capture = capture_begin();
	bool failed = fuse_session_mount(session, mount_point) != 0;
	return error_prefix(capture_end(&capture, failed), "cannot mount on %s", mount_point);
}

#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 12)
static int loop(struct fuse_session *session)
{
	struct fuse_loop_config *config = fuse_loop_cfg_create();
	if (!config)
		return -ENOMEM;
	fuse_loop_cfg_set_max_threads(config, MOST_THREADS);
	int status = fuse_session_loop_mt(session, config);
	fuse_loop_cfg_destroy(config);
	return status;
}
#else
/* It starts as many threads as it needs. */
static int loop(struct fuse_session *session)
{
	return fuse_session_loop_mt(session,
				    &(struct fuse_loop_config){ .max_idle_threads = MOST_THREADS });
}
#endif

/*
 * The kernel names an inode or a handle only after the reply that gave it one, which orders the
 * two threads. ThreadSanitizer knows that of a descriptor that it saw opened, but not of one that
 * was inherited. So it is shown an open(), and the device is put there behind its back.
 */
static void introduce_to_sanitizer(__attribute__((unused)) int device)
{
#ifdef __SANITIZE_THREAD__
	int seen = open("/dev/null", O_RDONLY);
	if (syscall(SYS_dup3, device, seen, 0) >= 0)
		dup2(seen, device);
	close_at(&seen);
#endif
}

static struct error *serve_requests(struct filesystem *filesystem,
				    const struct mount_options *options)
{
	if (filesystem->mounted_by_caller)
		introduce_to_sanitizer(fuse_session_fd(filesystem->session));
	volume_start(filesystem->volume);
	if (options->follow)
		TRY(volume_follow(filesystem->volume));
	int status = loop(filesystem->session);
	/*
	 * A positive status is the signal that asked us to stop. libfuse knows an unmount by ENODEV
	 * alone, but a thread that is just then being handed a request gets ECONNABORTED.
	 */
	if (status >= 0 || status == -ECONNABORTED)
		return NULL;
	errno = -status;
	return error_from_errno("serving %s", options->mount_point);
}

static struct error *run_daemon(struct filesystem *filesystem, const struct mount_options *options)
{
	/* Threads and SQLite do not survive a fork, so they start after both. */
	if (fuse_daemonize(options->foreground) != 0)
		return error_create(EIO, "cannot go into the background");
	bool unmounts = options->auto_unmount && !filesystem->mounted_by_caller;
	filesystem->watchdog =
		watchdog_start(filesystem->session, unmounts ? options->mount_point : NULL);
	struct error *err = serve_requests(filesystem, options);
	watchdog_stop(filesystem->watchdog);
	return err;
}

static struct error *run_session(struct filesystem *filesystem, const struct mount_options *options)
{
	if (fuse_set_signal_handlers(filesystem->session) != 0)
		return error_create(EIO, "cannot set signal handlers");
	struct error *err = mount_session(filesystem->session, options->mount_point);
	if (!err) {
		err = run_daemon(filesystem, options);
		fuse_session_unmount(filesystem->session);
	}
	fuse_remove_signal_handlers(filesystem->session);
	return err;
}

struct error *mount_serve(struct volume *volume, const struct mount_options *options)
{
	struct ownership ownership = volume_ownership(volume);
	struct filesystem filesystem = { .volume = volume,
					 .mounted_by_caller =
						 mount_point_is_descriptor(options->mount_point),
					 .follows = options->follow,
					 .direct_io = options->direct_io,
					 .owner = ownership.owner,
					 .group = ownership.group,
					 .umask = ownership.umask };
	struct entry_kind top;
	TRY(volume_lookup(volume, "", &top));
	TRY(create_session(options, volume_path(volume), &filesystem));
	filesystem_init(&filesystem, &top);
	struct error *err = run_session(&filesystem, options);
	fuse_session_destroy(filesystem.session);
	filesystem_deinit(&filesystem);
	return err;
}
