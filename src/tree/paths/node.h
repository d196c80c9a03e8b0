/*
 * What a path in the tree means.
 *
 * A path is resolved a name at a time: the directory that the node is so far turns it into the
 * entry of that name. Each kind of directory is in a file dir_NAME.c, and dir_top.c lists those
 * at the top. Resolving never waits for the index; listing and opening may.
 */
#ifndef CTFFS_PATHS_NODE_H
#define CTFFS_PATHS_NODE_H

#include "base/arena.h"
#include "content/content.h"
#include "content/listing.h"
#include "snapshot/snapshot.h"
#include "threads/thread_choice.h"
#include "window/time_window.h"

struct node;
struct sink;

struct file_ops {
	/* Waits until the size is known. */
	struct error *(*open)(const struct node *node, struct content **ret);
	/* Optional: gives the same bytes from the start, without first working out their size. */
	struct error *(*write_all)(const struct node *node, const struct sink *sink);
	/* Optional: adds what whoever reads it has to be told. */
	struct error *(*find_problems)(const struct node *node, struct problems *ret);
	/* Its bytes may differ each time it is opened. */
	bool is_volatile;
	/* Opening it applies the path's tests and refuses bad ones, so node_find() need not. */
	bool checks_tests;
};

/* A name that is known beforehand. It has either @directory or @file. */
struct fixed_entry {
	const char *name;
	const struct directory_ops *directory;
	const struct file_ops *file;
	bool (*is_present)(const struct node *parent); /* NULL: always */
	const char *absence; /* optional: tells why not */
	const void *data; /* becomes the node's */
	bool ignores_losses; /* reading in it needs no warning that the tracer lost events */
	bool (*is_listed)(const struct node *parent); /* NULL: whenever it is present */
	bool needs_events; /* nothing in it can be narrowed by a column of spans */
};

/* Each member is optional. */
struct directory_ops {
	const struct fixed_entry *entries; /* up to one without a name */
	/*
	 * For any other name: turns @node into that entry, and may modify @name. Users see the
	 * message of an error, so it can say what would have been accepted.
	 */
	struct error *(*lookup)(struct node *node, char *name);
	/* Adds those of the other names that are shown, in any order and perhaps repeatedly. */
	struct error *(*list)(const struct node *node, struct listing *listing);
	/* Likewise, but never waits. A name that is missing is told the nearest of these. */
	struct error *(*list_known)(const struct node *node, struct listing *listing);
};

struct node {
	struct volume *volume;
	struct snapshot *snapshot;

	/* What it is: one of the two, and whatever that kind needs to know. */
	const struct directory_ops *directory;
	const struct file_ops *file;
	const void *data;
	const char *path; /* with one slash between its names, and no other */
	struct arena arena; /* for @data, @path and @tests */
	bool ignores_losses, needs_events; /* as an entry on its path does */
	bool is_test; /* it is where/TEST/ itself */
	/* Where in the path the last name tried starts. If that failed, this node is its parent. */
	size_t last_name;

	/* How the path has narrowed the events. */
	struct stream_set streams;
	const struct stream_set *host; /* that hosts/ has named, or NULL */
	VECTOR(struct time_window) windows;
	VECTOR(const char *) tests;
	VECTOR(struct thread_list) thread_lists;
	bool has_only_spans; /* a test suits no event, so no file of events is listed */
};

/* The root, and each narrowed directory such as time/WINDOW/. */
extern const struct directory_ops top_directory;

/* Takes a reference to @snapshot. @node needs node_deinit() even if this fails. */
struct error *node_find(struct node *node, struct volume *volume, struct snapshot *snapshot,
			const char *path);
void node_deinit(struct node *node);

/* Of a directory, sorted by name. */
struct error *node_list(const struct node *node, struct listing *ret);

/* Adds only its fixed entries. */
void node_list_fixed(const struct node *node, struct listing *ret);

/* A lookup ends by returning one of these three. The first two cannot fail. */
struct error *node_become_directory(struct node *node, const struct directory_ops *directory,
				    const void *data);
struct error *node_become_file(struct node *node, const struct file_ops *file, const void *data);
struct error *no_such_entry(void);

static inline bool node_picks_streams(const struct node *node)
{
	return node->host || node->streams.is_one_stream;
}

static inline bool node_is_narrowed(const struct node *node)
{
	return node_picks_streams(node) || node->windows.count || node->tests.count ||
	       node->thread_lists.count;
}

static inline bool node_has_trace(const struct node *node, const struct trace *trace)
{
	return stream_set_has_trace(&node->streams, trace);
}

static inline bool node_has_stream(const struct node *node, const struct stream *stream)
{
	return stream_set_has_stream(&node->streams, stream);
}

/* Whether @path is a directory that holds some of @node's traces, or with @or_trace, a trace's. */
bool node_has_traces_in(const struct node *node, const char *path, bool or_trace);

/*
 * The events at or below @node; resolving its windows may wait for the index. While following, the
 * first stops short of events that those of a slower stream could still come before. The second
 * does not, and is for files that never merge streams.
 */
struct error *node_select(const struct node *node, struct selection **ret);
struct error *node_select_unmerged(const struct node *node, struct selection **ret);

/* The keys that its windows leave, both included. It may wait for the index. */
struct error *node_find_keys(const struct node *node, int64_t *from, int64_t *until);

/*
 * The rows that it leaves, and the loaded engine. @ret needs row_scope_deinit() even if this
 * fails.
 */
struct error *node_find_scope(const struct node *node, struct engine **engine,
			      struct row_scope *ret);

/* Fails with ENOENT if the trace lacks a thread that the path names. It may wait for the index. */
struct error *node_confirm(const struct node *node);

#endif
