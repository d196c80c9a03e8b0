#include "operand/operand.h"

#include <errno.h>
#include <fcntl.h>

#include "operand/archive.h"

static struct error *open_parent(const char *path, struct root **ret)
{
	AUTO_FREE char *directory = xstrndup(path, strlen(path) - strlen(basename(path)));
	return root_open(*directory ? directory : ".", ret);
}

/* Takes over @name. */
static void set_metadata_name(struct root *root, char *name)
{
	free(root->metadata_name);
	root->metadata_name = name;
}

static struct error *open_beside(const struct operand *operand, struct sniffed sniffed,
				 struct root **ret)
{
	TRY(open_parent(operand->path, ret));
	char *name = xstrdup(basename(operand->path));
	if (sniffed.kind == FILE_METADATA && !operand->metadata) {
		set_metadata_name(*ret, name);
		return NULL;
	}
	(*ret)->only_file = name;
	if (sniffed.kind == FILE_METADATA)
		return error_create(EINVAL, "it is metadata: with -o metadata=, name the data");
	struct stat status;
	if (operand->metadata ||
	    (fstatat((*ret)->fd, "metadata", &status, 0) == 0 && S_ISREG(status.st_mode)))
		return NULL;
	return error_create(
		EINVAL,
		sniffed.kind == FILE_PACKETS
			? "it is %s with no metadata beside it: name that with -o metadata=FILE"
			: "it is %s, and has no metadata beside it: if it is a data stream,"
			  " name its metadata with -o metadata=FILE",
		sniffed.what);
}

static struct error *open_file(const struct operand *operand, struct root **ret)
{
	AUTO_FD fd = open(operand->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	AUTO_BUFFER start = { 0 };
	ssize_t count =
		fd < 0 ? -1 : pread(fd, buffer_reserve(&start, SNIFF_BYTES), SNIFF_BYTES, 0);
	if (count < 0)
		return error_from_errno("cannot read it");
	start.length = (size_t)count;
	TRY(file_refuse_pointer(start.data, start.length));
	struct sniffed sniffed = sniff(basename(operand->path), &start);
	if (sniffed.kind == FILE_FOREIGN)
		return error_create(EINVAL, "it is %s", sniffed.what);
	return file_kind_is_archive(sniffed.kind)
		       ? archive_open_root(operand->path, sniffed.kind, operand->show_progress, ret)
		       : open_beside(operand, sniffed, ret);
}

static struct error *refuse_special(void)
{
	return error_create(EINVAL,
			    "it is a pipe, socket or device: save its bytes to a file first");
}

static struct error *share_metadata(struct root *root, const char *path)
{
	struct stat status;
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return error_prefix(
			S_ISDIR(status.st_mode)
				? error_create(EISDIR, "it is a directory: name the file in it")
				: refuse_special(),
			"metadata=%s", path);
	AUTO_FREE char *absolute = realpath(path, NULL);
	if (!absolute)
		return error_from_errno("metadata=%s", path);
	const char *inside = root_relative(root, absolute);
	set_metadata_name(root, xstrdup(inside ? inside : absolute));
	root->shares_metadata = true;
	return NULL;
}

struct error *operand_open(const struct operand *operand, struct root **ret)
{
	struct stat status;
	if (stat(operand->path, &status) != 0)
		return error_from_errno("%s", operand->path);
	if (S_ISDIR(status.st_mode))
		TRY(root_open(operand->path, ret));
	else
		TRY(error_prefix(S_ISREG(status.st_mode) ? open_file(operand, ret)
							 : refuse_special(),
				 "%s", operand->path));
	return operand->metadata ? share_metadata(*ret, operand->metadata) : NULL;
}
