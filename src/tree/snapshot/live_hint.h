/* Why a followed LTTng session shows no events, for .ctffs/log. */
#ifndef CTFFS_SNAPSHOT_LIVE_HINT_H
#define CTFFS_SNAPSHOT_LIVE_HINT_H

#include "base/buffer.h"
#include "trace/trace_set.h"

/* Appends a line while a metadata file is empty, or else while an LTTng trace has no packet. */
void live_hint_write(const struct trace_set *trace_set, struct buffer *out);

#endif
