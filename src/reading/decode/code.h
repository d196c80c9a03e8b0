/* The programs of one trace class, each compiled on first use. Thread-safe. */
#ifndef CTFFS_DECODE_CODE_H
#define CTFFS_DECODE_CODE_H

#include <stdatomic.h>

#include "decode/header.h"
#include "model/model.h"

struct event_code {
	uint32_t index; /* the class's */
	const struct event_class *class; /* NULL in a gap between ids */

	/* The rest is valid once this is set. */
	atomic_bool compiled;
	uint32_t slot_count;
	/* The body's only operation, if that is a run of whole bytes with no effect on others. */
	const struct op *plain;
	struct program body; /* both contexts and the payload */
};

struct stream_code {
	const struct stream_class *class;
	struct program packet_context, event_header;
	struct quick_header quick;
	/* The id of an event whose header gives none. */
	uint64_t default_id;
	/* Indexed by id. If ids lie too far apart for that, it is empty and @sparse is used. */
	struct event_code *events;
	size_t dense_count;
	struct event_code *sparse; /* in the order of class->events */
	uint32_t most_slots; /* of any event's outermost frame */
	struct trace_code *trace;
};

/* Keeps one program for the event classes that have the very same field classes. */
struct code_pool *code_pool_create(void);
void code_pool_destroy(struct code_pool *pool);

/* @class must outlive the code. So must @pool, if any, and the field classes must outlive that. */
struct trace_code *trace_code_create(const struct trace_class *class, struct code_pool *pool);
void trace_code_destroy(struct trace_code *code);

const struct program *trace_code_packet_header(const struct trace_code *code);
const struct stream_code *trace_code_stream(struct trace_code *code,
					    const struct stream_class *class);

/* Compiled; NULL if no class has @id. */
const struct event_code *stream_code_event(const struct stream_code *code, uint64_t id);

#endif
