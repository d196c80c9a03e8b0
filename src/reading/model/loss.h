/*
 * Declarations that cannot be read. Each costs only what depends on it.
 *
 * A parser records the loss, and leaves a class marked `unreadable` under the id, if it knows it.
 * trace_class_finish() takes those classes out, and with them any class that would otherwise be
 * given their data. An error with the code EFBIG is past a limit: it refuses the whole trace.
 */
#ifndef CTFFS_MODEL_LOSS_H
#define CTFFS_MODEL_LOSS_H

#include "model/model.h"

#define COST_DECLARATION "left out the declaration and what depends on it"
#define COST_STREAM "left out the stream class, so its packets cannot be read"
#define COST_EVENT "left out the event class, so its events cannot be read"

/*
 * Takes @cause, which may be NULL, and records it with @cost, a literal. Returns an error instead
 * if @cause is past a limit, or is one fault too many.
 */
struct error *trace_class_lose(struct trace_class *trace, size_t offset, const char *cost,
			       struct error *cause);

/* Counts towards LIMIT_METADATA_FAULTS, and fails past it. */
struct error *trace_class_count_fault(struct trace_class *trace);

/* Puts the first loss before @err, which may be NULL: it is the likely reason. */
struct error *trace_class_blame(const struct trace_class *trace, struct error *err);

/* For trace_class_finish(). Fails if something was lost and no event class is left. */
struct error *trace_class_drop_unreadable(struct trace_class *trace);

#endif
