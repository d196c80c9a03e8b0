#include "tests/fuzz/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "paths/volume_private.h"
#include "tests/fuzz/fuzz.h"

static char *scratch;

static int remove_below(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	return place->level ? remove(path) : 0;
}

void scratch_clear(void)
{
	REQUIRE(!scratch || nftw(scratch, remove_below, 4, FTW_DEPTH | FTW_PHYS) == 0, "%s: %s",
		scratch, strerror(errno));
}

static void scratch_remove(void)
{
	scratch_clear();
	rmdir(scratch);
}

const char *scratch_path(void)
{
	if (scratch)
		return scratch;
	const char *parent = getenv("TMPDIR");
	scratch = xasprintf("%s/ctffs-test-XXXXXX", parent ? parent : "/tmp");
	REQUIRE(mkdtemp(scratch), "%s: %s", scratch, strerror(errno));
	atexit(scratch_remove);
	return scratch;
}

void scratch_write(const char *name, const void *data, size_t size)
{
	AUTO_FREE char *path = xasprintf("%s/%s", scratch_path(), name);
	for (char *slash = path + strlen(scratch); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	REQUIRE(fd >= 0 && write(fd, data, size) == (ssize_t)size && close(fd) == 0, "%s: %s", path,
		strerror(errno));
}

static struct volume *open_with(struct volume_options options, size_t tiny_block_bytes)
{
	options.trace = options.sysroot = scratch;
	options.no_index = true;
	struct volume *volume;
	if (refused(volume_open(&options, &volume)))
		return NULL;
	volume->context.tiny_block_bytes = tiny_block_bytes;
	volume_start(volume);
	return volume;
}

struct volume *scratch_open(unsigned int threads)
{
	return open_with((struct volume_options){ .threads = threads, .cache_bytes = 4 * MIB }, 0);
}

struct volume *scratch_open_tiny(const char *rules, size_t block_bytes, bool forgets)
{
	return open_with((struct volume_options){ .rules = rules,
						  .threads = 1,
						  .cache_bytes = forgets ? 64 * KIB : 4 * MIB },
			 block_bytes);
}

static struct error *collect(void *buffer, const char *data, size_t size)
{
	buffer_append(buffer, data, size);
	return NULL;
}

struct error *write_all_into(struct volume *volume, const char *path, uint64_t most,
			     struct buffer *out)
{
	out->length = 0;
	AUTO(notices) notices = { 0 };
	return volume_write_all(volume, path, 0, most, collect, out, &notices);
}
