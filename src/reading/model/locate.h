/* Resolves field locations to registers. Private to the model. */
#ifndef CTFFS_MODEL_LOCATE_H
#define CTFFS_MODEL_LOCATE_H

#include "base/limits.h"
#include "base/map.h"
#include "model/model.h"

/* Who declares a scope: registers are numbered for each, so that event classes reuse theirs. */
enum { OWNER_TRACE, OWNER_STREAM, OWNER_EVENT, OWNER_COUNT };

struct locator {
	struct trace_class *trace;
	struct field_class *roots[SCOPE_COUNT];
	/* By scope and path: the fields of one path, in several options, share a register. */
	struct map registers[OWNER_COUNT];
	struct map members; /* of large structures, by address and name */
	struct map label_weights; /* for trace_class_finish(), by the address of the mappings */

	enum scope scope;
	const char *names[LIMIT_NESTING + 1]; /* of the members being visited */
	size_t depth;
};

void locator_deinit(struct locator *locator);

/* Forgets the registers of the last class of @owner's kind. */
void locator_begin_class(struct locator *locator, int owner);

/* Resolves the locations in @root, which may be NULL. Earlier scopes must have been given. */
struct error *locator_resolve(struct locator *locator, enum scope scope, struct field_class *root);

#endif
