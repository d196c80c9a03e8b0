/* The files of an index, seen from outside SQLite. */
#ifndef CTFFS_INDEX_STORE_FILE_H
#define CTFFS_INDEX_STORE_FILE_H

#include <stdbool.h>

/* "ctfs", in the database's header. */
#define STORE_APPLICATION_ID 0x63746673

struct store_options {
	const char *path; /* NULL for no index */
	const char *read_only; /* why; NULL if it may be written */
	bool write_only; /* no record is ever found */
	bool verifies; /* looks for damage in all of it as it opens, not only in what is read */
	/* The name is ours, so whatever has it may be replaced, not only an index. */
	bool in_cache;
	/* Takes one line about each mishap; or NULL. */
	void (*complain)(void *arg, const char *message);
	void *arg;
};

/* An index is the files whose names are its path and one of these. */
enum { STORE_SUFFIX_COUNT = 4 };
extern const char *const store_suffixes[STORE_SUFFIX_COUNT];

/* A mount that has it open keeps using it. */
void store_remove(const char *path);

/*
 * Whether @path is an index, also one that is cut short, empty or not there. Only while the
 * database is closed: closing any descriptor of a file drops the process's locks on it.
 */
bool store_file_is_index(const char *path);

/* Why the file must not be written, or NULL. The caller frees it. */
char *store_file_refuse_writing(const struct store_options *options);

/* Why no file can be made beside @path, or NULL. The caller frees it. */
char *store_file_refuse_creating(const char *path);

/* Whether @path, which exists, is on a kind of filesystem that several hosts may share. */
bool store_file_is_remote(const char *path);

#endif
