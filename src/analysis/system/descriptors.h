/*
 * What each thread's file descriptors stand for, in a tracker's state; see descriptor_tree.h for
 * what that needs. Each function is for the thread at hand, and takes any number as an @fd.
 */
#ifndef CTFFS_SYSTEM_DESCRIPTORS_H
#define CTFFS_SYSTEM_DESCRIPTORS_H

#include "engine/run.h"

enum {
	FILE_IS_DOUBTFUL = 1,
	FILE_IS_PEER = 2, /* its name is an address and a port */
	FILE_CLOSES_ON_EXEC = 4, /* or may */
	FILE_IS_DUMPED = 8,
	FILE_IS_HIDDEN = 16,
	FILE_IS_RING = 32,
};

struct open_file {
	struct text name; /* empty if it is not known */
	uint32_t flags;
	int64_t since; /* the key at which it got its number; INT64_MIN if that was not seen */
};

/* Its name lasts until a descriptor changes. */
struct open_file descriptor_find(struct run *run, int32_t fd);

/* The name must not be one that descriptor_find() gave. */
void descriptor_open(struct run *run, int32_t fd, struct open_file file);
void descriptor_set_closes_on_exec(struct run *run, int32_t fd, bool closes);

/* As the call is entered, since another thread may get the number before it returns. */
void descriptor_close(struct run *run, int32_t fd);
void descriptors_close_range(struct run *run, uint32_t first, uint32_t last, bool only_on_exec);

/* As that call returns: a state dump may have seen the file since the key @entered. */
void descriptor_has_closed(struct run *run, int32_t fd, int64_t entered);

/* As a call is entered that closes it only if it succeeds. Returns whether it was known. */
bool descriptor_hide(struct run *run, int32_t fd);
void descriptor_unhide(struct run *run, int32_t fd);

/*
 * A request to io_uring may close any descriptor unseen, so it costs the names of those that are
 * open. If a thread of the kernel polls the ring, requests need no call at all.
 */
void descriptors_add_ring(struct run *run, int32_t fd);
void descriptors_submit(struct run *run, bool has_requests, bool shows_polling);

enum inheritance { INHERITS_COPY, INHERITS_TABLE, INHERITANCE_IS_UNTOLD, INHERITANCE_IS_LOST };

/* For the child of the fork at hand, whose call was @entered at that key. */
void descriptors_fork(struct run *run, enum inheritance inheritance, int64_t entered);
/* It has made a process that shares its table, and no fork says which. */
void descriptors_share_unseen(struct run *run);
void descriptors_unshare(struct run *run);
void descriptors_exec(struct run *run);
void descriptors_forget(struct run *run, const struct chapter_event *death);

/* For the events FILE_DUMPED and FILE_TABLE_DUMPED. */
void descriptors_take_dump(struct run *run);

#endif
