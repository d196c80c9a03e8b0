/* The kernel's RESOLVE_IN_ROOT would walk into our own mount, so names are followed one by one. */
#include "symbols/sysroot.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>

#include "base/buffer.h"

/* As in Linux. */
#define MOST_LINKS 40

struct walk {
	const struct sysroot *sysroot;
	struct buffer path; /* so far: the sysroot and then no link */
	unsigned int link_count;
};

struct error *sysroot_init(struct sysroot *sysroot, const char *path, const char *mount_point)
{
	*sysroot = (struct sysroot){ realpath(path ? path : "/", NULL), .is_given = path };
	struct stat status;
	if (!sysroot->path || stat(sysroot->path, &status) != 0)
		return error_from_errno("sysroot %s", path);
	if (!S_ISDIR(status.st_mode))
		return error_create(ENOTDIR, "sysroot %s: not a directory", path);
	if (streq(sysroot->path, "/"))
		*sysroot->path = '\0';
	sysroot->mount_point = mount_point ? xstrdup(mount_point) : NULL;
	return NULL;
}

void sysroot_deinit(struct sysroot *sysroot)
{
	free(sysroot->path);
	free(sysroot->mount_point);
}

static struct error *bare_errno(void)
{
	return error_create(errno, "%s", strerror(errno));
}

static void go_up(struct walk *walk)
{
	for (size_t top = strlen(walk->sysroot->path); walk->path.length > top;) {
		if (walk->path.data[--walk->path.length] == '/')
			return;
	}
}

static struct error *follow_path(struct walk *walk, const char *path);

static struct error *follow_name(struct walk *walk, const char *name)
{
	buffer_printf(&walk->path, "/%s", name);
	const char *path = buffer_string(&walk->path), *mount_point = walk->sysroot->mount_point;
	const char *inside = mount_point ? skip_prefix(path, mount_point) : NULL;
	if (inside && (!*inside || *inside == '/'))
		return error_create(EDEADLK, "it is hidden by the mount");
	AUTO_FREE char *target = xcalloc(PATH_MAX + 1, 1);
	if (readlink(path, target, PATH_MAX) < 0)
		return errno == EINVAL ? NULL : bare_errno();
	if (++walk->link_count > MOST_LINKS)
		return error_create(ELOOP, "%s", strerror(ELOOP));
	go_up(walk);
	return follow_path(walk, target);
}

static struct error *follow_path(struct walk *walk, const char *path)
{
	if (*path == '/')
		walk->path.length = strlen(walk->sysroot->path);
	AUTO_FREE char *copy = xstrdup(path);
	for (char *rest = copy, *name; (name = strtok_r(rest, "/", &rest));) {
		if (streq(name, ".."))
			go_up(walk);
		else if (!streq(name, "."))
			TRY(follow_name(walk, name));
	}
	return NULL;
}

static struct error *open_regular(const char *path, int *ret)
{
	/* Merely opening a device may do something, and most files of /proc have no size. */
	struct stat status;
	if (lstat(path, &status) != 0)
		return bare_errno();
	if (!S_ISREG(status.st_mode) || !status.st_size)
		return error_create(EINVAL, "it is %s",
				    S_ISREG(status.st_mode) ? "empty" : "not a regular file");
	*ret = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	return *ret < 0 ? bare_errno() : NULL;
}

struct error *sysroot_open(const struct sysroot *sysroot, const char *path, int *ret)
{
	struct walk walk = { sysroot };
	buffer_puts(&walk.path, sysroot->path);
	struct error *err = follow_path(&walk, path);
	if (!err)
		err = walk.path.length > strlen(sysroot->path)
			      ? open_regular(buffer_string(&walk.path), ret)
			      : error_create(EISDIR, "it is not a regular file");
	buffer_deinit(&walk.path);
	return err;
}
