/*
 * Reading the files of a trace as they were when we first saw them. Thread-safe.
 *
 * While stat() says the same of a file, it has the same bytes. Once it does not, each read is
 * compared with the hashes of the pages that were read before.
 */
#ifndef CTFFS_TRACE_FILE_H
#define CTFFS_TRACE_FILE_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/page_hashes.h"
#include "base/problems.h"
#include "trace/watch.h"

/* The directory that the user named, and the descriptors open below it. */
struct root {
	/* Opened once, so that it still works with the mount on top of it. */
	int fd;
	char *path; /* absolute */
	char *label; /* what messages call it: the path, or the archive that was unpacked there */
	char *metadata_name; /* "metadata", unless the user named another file */
	/* It serves all data, and lies anywhere: its name is absolute if that is outside. */
	bool shares_metadata;
	char *only_file; /* the one data file to read; or NULL */
	char *excluded; /* a directory not to search, relative to the root; or NULL */
	const struct shifts *shifts; /* set before traces are opened; see shift.h */
	struct problems problems; /* of the archive */
	int lock_fd; /* keeps an unpacked archive in the cache; else -1 */
	struct watcher *watcher;

	pthread_mutex_t mutex;
	TAILQ_HEAD(, file) idle; /* open but unused, the oldest first */
	size_t open_count, open_limit;

	/* Work done, for tests. The first counts what following does, other than its sweeps. */
	_Atomic uint64_t directories_read, files_examined;
};

struct error *root_open(const char *directory, struct root **ret);
void root_close(struct root *root);

static inline bool root_is_archive(const struct root *root)
{
	return root->lock_fd >= 0;
}

/* What follows the root in the absolute, resolved @path; NULL if that lies outside. */
const char *root_relative(const struct root *root, const char *path);

/* error_prefix() with the whole path of the file @name, as the user knows it. */
struct error *root_name_in_error(const struct root *root, const char *name, struct error *err);

/* Outlasts a change of name. It has no padding, so it can be a map's key. */
struct file_id {
	uint64_t device, inode;
};

static inline bool file_id_equal(struct file_id a, struct file_id b)
{
	return a.device == b.device && a.inode == b.inode;
}

struct file_state {
	struct file_id id;
	uint64_t size;
	int64_t modified, changed; /* nanoseconds */
};

struct file_state file_state_of(const struct stat *status);

static inline bool file_state_equal(const struct file_state *a, const struct file_state *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

/* The latest state that is known to hold a file's bytes, and the changes that it includes. */
struct accepted_state {
	struct file_state state;
	struct change_counts counts;
	/* Some change was neither growth nor of attributes, so only hashes can vouch for bytes. */
	bool may_be_overwritten;
};

/* The bytes that results were made from. Snapshots share it for as long as the file only grows. */
struct file_digest {
	atomic_uint references;
	struct page_hashes pages;
	atomic_bool has_all_events; /* so nothing can come to depend on another page */
	atomic_bool state_has_changed;
	atomic_bool has_mismatch;
	/* What the index has of it. */
	_Atomic uint64_t saved_pages;
	atomic_bool saved_all_events;
	/* For file_recheck(): where it goes on, and how much it has to do since the last growth. */
	uint64_t next_offset, unchecked_bytes;
};

/* The head of an LTTng packet has about 80 bytes. */
#define MOST_RECALLED_BYTES 128

struct file {
	struct root *root;
	char *name; /* relative to the root */
	struct file_state state;
	uint64_t fingerprint; /* of its first and last 4 KiB, which the digest may lack */
	struct watch *watch; /* or NULL */
	struct file_digest *digest;

	/* Under the root's mutex. */
	int fd;
	unsigned int readers;
	struct accepted_state accepted;
	TAILQ_ENTRY(file) link;
	struct {
		uint64_t offset;
		size_t size;
		char bytes[MOST_RECALLED_BYTES];
	} recalled;
};

/* Fails with ENODATA if @start, the first bytes of a file, is what git-lfs leaves in its place. */
struct error *file_refuse_pointer(const char *start, size_t size);

/* On failure, which includes file_refuse_pointer(), @file still needs file_deinit(). */
struct error *file_init(struct file *file, struct root *root, const char *name,
			const struct file_state *state);

/* The same without reading, if @earlier has this @state and has kept it. Else it does nothing. */
bool file_init_unchanged(struct file *file, struct file *earlier, const char *name,
			 const struct file_state *state);
void file_deinit(struct file *file);

/*
 * Reads exactly @size bytes, within state.size. Fails with EIO if they may have changed, and with
 * EINTR if the thread has been interrupted. It adds them to the digest.
 */
struct error *file_read(struct file *file, uint64_t offset, size_t size, void *data);

/* Likewise without adding them, for events that are indexed already or will not be. */
struct error *file_reread(struct file *file, uint64_t offset, size_t size, void *data);

/* Like file_read(), for a few bytes that are often asked for again. It remembers the last. */
struct error *file_recall(struct file *file, uint64_t offset, size_t size, void *data);

/* Adds these bytes to the digest, reading those that it lacks. */
struct error *file_hash(struct file *file, uint64_t offset, uint64_t size);

/* Whether the file has the bytes that @pages were made from. It reads them all. */
struct error *file_matches(struct file *file, struct page_hashes *pages, bool *ret);

/* Waits, if the file is so new that another write could leave its dates as they are. */
void file_await_new_date(const struct file *file);

/*
 * Whether @file, which is not indexed yet, is @earlier, perhaps under another name and with more
 * at its end. If so it takes over the digest. Of a file that has grown this compares only the old
 * ends, and leaves the rest to file_recheck().
 */
bool file_extends(struct file *file, const struct file *earlier);

/*
 * Compares more of a file that has grown with its digest, and takes the bytes from @allowance.
 * False once any read has shown that it was overwritten. For one thread only.
 */
bool file_recheck(struct file *file, uint64_t *allowance);

#endif
