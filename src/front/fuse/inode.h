/*
 * The paths that the kernel knows by number. It may never forget them, so an inode is little more
 * than its path; a file's content is held only while it is open.
 */
#ifndef CTFFS_FUSE_INODE_H
#define CTFFS_FUSE_INODE_H

#include <pthread.h>
#include <sys/queue.h>

#include "base/map.h"
#include "fuse/drop_behind.h"
#include "fuse/served.h"
#include "paths/volume.h"

/* What we have told the kernel of a file. */
struct inode_state {
	uint64_t size;
	int64_t modified;
	uint64_t generation; /* of the snapshot that gave the size; 0 until one has */
	uint64_t fingerprint; /* only when following */
	/* Its path now has other bytes, and will get another inode. */
	bool replaced;
};

struct inode {
	uint64_t number; /* for st_ino; the kernel's own id for it is its address */
	struct entry_kind kind;
	struct drop_behind drop_behind;

	/* Held while its size is worked out, which may take long. */
	pthread_mutex_t refresh_mutex;
	/* Held from a change of size until the kernel's pages agree, so no reply has it early. */
	pthread_mutex_t growth_mutex;
	struct served *served; /* NULL unless following; made before the file first opens */

	/* Under the table's mutex. */
	uint64_t lookups;
	unsigned int opens;
	struct content *content;
	struct inode_state state;
	LIST_ENTRY(inode) link;

	char path[];
};

struct inode_table {
	pthread_mutex_t mutex;
	struct map by_path; /* without the replaced ones */
	LIST_HEAD(, inode) all;
	uint64_t last_number;
	/* The file whose size was worked out last: an open() usually follows. */
	uint64_t sized_number;
	struct content *sized;
};

void inode_table_init(struct inode_table *table);
void inode_table_deinit(struct inode_table *table);

/* Finds or adds the inode of @path, and counts one more lookup. */
struct inode *inode_look_up(struct inode_table *table, const char *path,
			    const struct entry_kind *kind);
void inode_forget(struct inode_table *table, struct inode *inode, uint64_t lookups);

/* A copy. It waits for the growth mutex, so the caller must not hold that. */
struct inode_state inode_state(struct inode_table *table, struct inode *inode);

/* Takes the state from @content, which those who have the file open read from now on. */
void inode_update(struct inode_table *table, struct inode *inode, struct content *content,
		  uint64_t fingerprint);

/* Keeps @content for inode_take_sized(), in place of any other inode's. */
void inode_keep_sized(struct inode_table *table, const struct inode *inode,
		      struct content *content);
/* With a reference of the caller's; NULL if none is kept for @inode. */
struct content *inode_take_sized(struct inode_table *table, const struct inode *inode);

/* The next lookup of its path makes another inode. */
void inode_replace(struct inode_table *table, struct inode *inode);

/* Counts one more open. Without @content it succeeds only if the file is open already. */
bool inode_open(struct inode_table *table, struct inode *inode, struct content *content);
void inode_close(struct inode_table *table, struct inode *inode);

/* With a reference of the caller's; NULL if the file is not open. */
struct content *inode_content(struct inode_table *table, const struct inode *inode);

#endif
