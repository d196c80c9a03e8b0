/*
 * Tells a write to a file from a change of its attributes, which stat() cannot: `touch` dates a
 * file just as a write does. Thread-safe.
 */
#ifndef CTFFS_TRACE_WATCH_H
#define CTFFS_TRACE_WATCH_H

#include "base/util.h"

/* Each only grows. */
struct change_counts {
	uint64_t writes; /* `touch -m` cannot be told from one */
	uint64_t attributes;
	uint64_t bare_closes; /* all that shows of `touch -a`, or of a write through a mapping */
	uint64_t overflows; /* after which the others are too low */
};

struct watcher *watcher_create(void);
void watcher_destroy(struct watcher *watcher);

/* Opening a watched file queues a notice. Calling this afterwards keeps the queue short. */
void watcher_catch_up(struct watcher *watcher);

/* NULL if the file cannot be watched. The others accept that, and its counts stay 0. */
struct watch *watch_add(struct watcher *watcher, int fd);
struct watch *watch_get(struct watch *watch); /* for one more user */
void watch_remove(struct watch *watch);
struct change_counts watch_counts(struct watch *watch);

#endif
