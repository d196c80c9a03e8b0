/* Where a file goes that is written from its start. */
#ifndef CTFFS_VIEW_SINK_H
#define CTFFS_VIEW_SINK_H

#include "base/error.h"
#include "base/util.h"

/* What a sink was given. */
struct written {
	bool has_events;
	int64_t last_key; /* set only if the limit ended the events */
};

struct sink {
	/* An error ends the writing, and is returned from it. */
	struct error *(*take)(void *arg, const char *data, size_t size);
	void *arg;
	uint64_t limit; /* the most bytes that it wants */
	struct written *written;
};

struct output {
	const struct sink *sink;
	uint64_t left; /* the bytes that it still wants */
};

/* Gives the sink as much of @data as it wants. */
static inline struct error *output_give(struct output *output, const char *data, size_t size)
{
	size = MIN(size, output->left);
	output->left -= size;
	return size ? output->sink->take(output->sink->arg, data, size) : NULL;
}

#endif
