#include "trace/access.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#define OWNER_ONLY (S_IRWXG | S_IRWXO)

static mode_t umask_of_status(const struct stat *status, gid_t group)
{
	mode_t needed = S_ISDIR(status->st_mode) ? S_IROTH | S_IXOTH : S_IROTH;
	bool members = (status->st_mode >> 3 & needed) == needed;
	bool others = (status->st_mode & needed) == needed;
	/* Anyone, in @group or not, may or may not be a member of another group. */
	if (status->st_gid != group)
		members = others = members && others;
	return (members ? 0 : S_IRWXG) | (others ? 0 : S_IRWXO);
}

static mode_t umask_of_file(const struct root *root, const char *name, gid_t group)
{
	int fd = openat(root->fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	/* A tracer that rotates files may have just removed it. */
	if (fd < 0)
		return errno == ENOENT ? 0 : OWNER_ONLY;
	/* With an access control list, the mode does not tell who may read. */
	struct stat status;
	bool known =
		fstat(fd, &status) == 0 && fgetxattr(fd, "system.posix_acl_access", NULL, 0) <= 0;
	close(fd);
	return known ? umask_of_status(&status, group) : OWNER_ONLY;
}

/* Of @directory and those above it, up to the root or to one that has been @seen. */
static mode_t umask_of_directories(const struct root *root, const char *directory, gid_t group,
				   struct map *seen)
{
	AUTO_FREE char *path = xstrdup(directory);
	mode_t mask = 0;
	while (*path && map_add(seen, path, strlen(path))) {
		mask |= umask_of_file(root, path, group);
		char *slash = strrchr(path, '/');
		*(slash ? slash : path) = '\0';
	}
	return mask;
}

static mode_t umask_of_chunk(const struct root *root, const struct chunk *chunk, gid_t group,
			     uint64_t examined, struct map *seen)
{
	mode_t mask = 0;
	bool is_known = chunk->file_count;
	for (size_t i = 0; i < chunk->file_count; i++) {
		if (chunk->files[i].same_since <= examined)
			continue;
		mask |= umask_of_file(root, chunk->files[i].file.name, group);
		is_known = false;
	}
	if (is_known)
		return 0;
	return mask | umask_of_directories(root, chunk->directory, group, seen) |
	       umask_of_file(root, chunk->metadata_name, group);
}

mode_t trace_set_umask(const struct trace_set *trace_set, gid_t group, uint64_t examined)
{
	const struct root *root = trace_set->root;
	/* Whoever may read an archive may read all that is in it. */
	if (root_is_archive(root))
		return umask_of_file(root, root->label, group) |
		       (*root->metadata_name == '/'
				? umask_of_file(root, root->metadata_name, group)
				: 0);
	AUTO_MAP seen = { 0 };
	mode_t mask = umask_of_file(root, ".", group);
	vector_for_each(chunk, &trace_set->chunks)
		mask |= umask_of_chunk(root, *chunk, group, examined, &seen);
	return mask;
}
