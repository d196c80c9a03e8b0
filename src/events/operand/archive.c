/*
 * An archive's directory in the cache has files/, a receipt, and a note of its source (source.h).
 * A new one is named after the archive's inode, size and dates, so one that has changed gets
 * another.
 *
 * 1. Whoever uses the directory shares a lock on it, and it is removed only under an exclusive one.
 * 2. The receipt is read and written under an exclusive lock of its own, so one command unpacks
 *    while the others wait.
 * 3. The receipt is written last, and files/ is trusted only if it adds up to what that says. This
 *    covers a kill, a full disk, a crash that lost the ends of files, and a cleaner of old files.
 */
#include "operand/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/file.h>

#include "index/cache.h"
#include "indexer/record.h"
#include "operand/source.h"
#include "operand/unpack.h"

/* Raise this when the same archive would give other files, or another receipt. */
#define UNPACK_VERSION 3

/* The start of a receipt. The problems that were met follow. */
struct totals {
	uint64_t bytes; /* first, for cache_prune() */
	uint64_t entries;
	uint64_t problem_bytes;
};

static struct totals add_up(char *directory, size_t problem_bytes)
{
	struct totals totals = { .problem_bytes = problem_bytes };
	FTS *tree = fts_open((char *[]){ directory, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	for (const FTSENT *entry; tree && (entry = fts_read(tree)); totals.entries++) {
		if (entry->fts_info == FTS_F)
			totals.bytes += (uint64_t)entry->fts_statp->st_size;
	}
	if (tree)
		fts_close(tree);
	return totals;
}

static bool read_receipt(int fd, char *files, struct problems *ret)
{
	struct stat status;
	if (fstat(fd, &status) != 0 || (size_t)status.st_size < sizeof(struct totals))
		return false;
	size_t size = (size_t)status.st_size;
	AUTO_FREE char *receipt = xmalloc(size);
	struct totals totals = add_up(files, size - sizeof(totals));
	if (pread(fd, receipt, size, 0) != status.st_size ||
	    memcmp(receipt, &totals, sizeof(totals)) != 0)
		return false;
	struct varint_reader in = varint_reader(receipt + sizeof(totals), totals.problem_bytes);
	record_get_problems(&in, ret);
	return true;
}

static struct error *write_receipt(int fd, char *files, const struct problems *problems)
{
	AUTO_BUFFER record = { 0 };
	record_put_problems(&record, problems);
	struct totals totals = add_up(files, record.length);
	TRY(unpack_write(fd, &totals, sizeof(totals), 0));
	return unpack_write(fd, record.data, record.length, sizeof(totals));
}

static struct error *ensure_unpacked(struct unpack_request *request, struct source *source,
				     const char *directory, char *files)
{
	AUTO_FREE char *name = xasprintf("%s/" CACHE_RECEIPT, directory);
	AUTO_FD receipt = open(name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (receipt < 0 || flock(receipt, LOCK_EX) != 0)
		return error_from_errno("cannot lock %s", name);
	if (read_receipt(receipt, files, request->problems)) {
		source_write_note(source, directory);
		return NULL;
	}
	cache_remove_tree(files);
	source_remove_outdated_copies();
	cache_prune_unpacked(directory, CACHE_LIMIT_BYTES);
	if (ftruncate(receipt, 0) != 0 || mkdir(files, 0700) != 0)
		return error_from_errno("cannot make %s", files);
	request->directory = files;
	struct error *err = unpack(request);
	if (!err)
		err = source_hash(source);
	if (!err) {
		source_write_note(source, directory);
		err = write_receipt(receipt, files, request->problems);
	}
	if (err)
		cache_remove_tree(files);
	return err;
}

struct error *archive_open_root(const char *path, enum file_kind kind,
				void (*show_progress)(uint64_t done, uint64_t total),
				struct root **ret)
{
	struct stat status;
	AUTO_FREE char *absolute = realpath(path, NULL);
	if (!absolute || stat(absolute, &status) != 0)
		return error_from_errno("cannot examine it");
	struct source source = { absolute, { UNPACK_VERSION, file_state_of(&status) } };
	AUTO_FREE char *directory = NULL;
	int lock_fd = -1;
	TRY(cache_hold_unpacked(source_find_copy(&source), &directory, &lock_fd));

	AUTO_FREE char *files = xasprintf("%s/files", directory);
	AUTO_PROBLEMS problems = { 0 };
	struct unpack_request request = { .path = absolute,
					  .size = source.note.state.size,
					  .kind = kind,
					  .show_progress = show_progress,
					  .problems = &problems };
	struct error *err = ensure_unpacked(&request, &source, directory, files);
	if (!err)
		err = root_open(files, ret);
	if (err) {
		close(lock_fd);
	} else {
		(*ret)->lock_fd = lock_fd;
		free((*ret)->label);
		(*ret)->label = xstrdup(absolute);
		/* It may have had another name when it was unpacked. */
		vector_for_each(problem, &problems.list) {
			struct problem renamed = *problem;
			renamed.file = basename(absolute);
			problems_add_copy(&(*ret)->problems, &renamed);
		}
	}
	cache_prune_unpacked(directory, CACHE_LIMIT_BYTES);
	return err;
}
