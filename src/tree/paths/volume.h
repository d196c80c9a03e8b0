/*
 * A volume is the whole tree of files for one TRACE operand, addressed by path, whether mounted or
 * not. It is all that the FUSE adapter and the commands see.
 *
 * Thread-safe once started. What may wait for the index can be interrupted (base/interrupt.h).
 */
#ifndef CTFFS_PATHS_VOLUME_H
#define CTFFS_PATHS_VOLUME_H

#include <sys/stat.h>

#include "content/content.h"
#include "content/listing.h"
#include "format/stamp_style.h"
#include "paths/notices.h"
#include "trace/shift.h"

#define DEFAULT_CACHE_BYTES (64 * MIB)

/* Of every file and directory. */
struct ownership {
	uid_t owner;
	gid_t group;
	mode_t umask;
};

static inline mode_t entry_mode(bool is_directory, mode_t umask)
{
	return (is_directory ? S_IFDIR | 0555 : S_IFREG | 0444) & ~umask;
}

struct volume_options {
	const char *trace;
	const char *metadata; /* to read it with, in place of its own; or NULL */
	void (*show_unpacking)(uint64_t done, uint64_t total); /* or NULL */
	const char *mount_point; /* absolute and resolved, so as not to search it; or NULL */
	const char *sysroot; /* below which the traced binaries are; or NULL */
	const char *rules; /* a file that says what the trace's own events mean; or NULL */
	const char *maps; /* a trace that has the state dump which this one lacks; or NULL */
	const char *index; /* NULL for the user's cache directory */
	bool no_index;
	bool distrust_index; /* write it, but decode everything afresh */
	bool verify_index; /* before it is used, so that it is whole afterwards */
	bool follow;
	unsigned int threads; /* 0 for one a processor */
	size_t cache_bytes;
	struct shifts shifts; /* their directories must outlive the volume */
	bool sync; /* fit the clocks of hosts to one another */
	enum stamp_style stamp_style;
	struct ownership ownership;
	bool has_umask; /* else it follows from the trace's own modes */
};

struct volume;

/*
 * Reads the metadata, and what correcting the clocks needs. It leaves no thread running and no
 * database open, so a fork may follow.
 */
struct error *volume_open(const struct volume_options *options, struct volume **ret);
void volume_close(struct volume *volume);

/* How many problems are known without decoding. Before volume_start(). */
uint64_t volume_known_problems(struct volume *volume);

/* Opens the index. Errors with it go to stderr and the log, and never fail anything. */
void volume_start(struct volume *volume);

/* Keeps up with the trace from now on, in a thread of its own. */
struct error *volume_follow(struct volume *volume);

const char *volume_path(const struct volume *volume);

size_t volume_cache_size(const struct volume *volume);

/* Goes up by one with each new snapshot, from 1. */
uint64_t volume_generation(struct volume *volume);

/*
 * Unless a umask was given, this examines the files of each new snapshot, and the umask grows if
 * they are more private than the earlier ones.
 */
struct ownership volume_ownership(struct volume *volume);

struct entry_kind {
	bool is_directory;
	bool is_volatile; /* it may differ each time it is opened */
	int64_t modified;
	bool is_unconfirmed; /* a directory that exists only if volume_confirm() says so */
};

/* Never waits for the index. */
struct error *volume_lookup(struct volume *volume, const char *path, struct entry_kind *ret);

/* For a path that was looked up as unconfirmed. It may wait for the index. */
struct error *volume_confirm(struct volume *volume, const char *path);

struct error *volume_list(struct volume *volume, const char *path, struct listing *ret);
struct error *volume_open_file(struct volume *volume, const char *path, struct content **ret);

/*
 * Gives a file's bytes to @take in order, until that fails. From offset 0, events start at once.
 * What there is to say about those bytes is added to @notices.
 */
struct error *volume_write_all(struct volume *volume, const char *path, uint64_t offset,
			       uint64_t length,
			       struct error *(*take)(void *arg, const char *data, size_t size),
			       void *arg, struct notices *notices);

/* Adds the mistakes in @path, which exists, to @notices. It may wait for the index. */
struct error *volume_find_mistakes(struct volume *volume, const char *path,
				   struct notices *notices);

/* See damage_line(). */
char *volume_damage_line(struct volume *volume);

/* Fills the whole index. Fails if one was wanted but could not be written. */
struct error *volume_index(struct volume *volume);

/* Bytes of the trace indexed so far, and in all; both 0 until its packets are found. */
void volume_progress(struct volume *volume, uint64_t *done, uint64_t *total);

/* Appends info/problems.txt. @damage does not count what CTF 2 merely cannot express. */
struct error *volume_check(struct volume *volume, struct buffer *out, bool *damage);

/* Adds the notices about @path, which someone has opened, to .ctffs/log. It may wait. */
void volume_log_notices(struct volume *volume, const char *path);

/* Adds a line to .ctffs/log, unless it is about a name that programs look for everywhere. */
void volume_log(struct volume *volume, const char *path, const struct error *err);

#endif
