/*
 * What a user should know about files that opened without an error: a name that selects nothing by
 * evident mistake, and events that the tracer lost. Commands end with these lines, and a mount puts
 * them in its log. A zeroed struct has none. Not thread-safe.
 */
#ifndef CTFFS_PATHS_NOTICES_H
#define CTFFS_PATHS_NOTICES_H

#include "select/losses.h"

struct node;

struct notices {
	struct arena arena;
	VECTOR(const char *) mistakes;
	struct loss_totals lost;
	bool lost_nearby; /* some of those may lie just outside what was read */
	struct map seen; /* so that files that overlap add nothing twice */
};

void notices_deinit(struct notices *notices);

/* Looks at the windows and tests of @node. @has_events saves work, where that is known. */
struct error *notices_add_mistakes(struct notices *notices, const struct node *node,
				   bool has_events);

/* Adds what a file has to say of itself, such as a cut that is not exact. */
struct error *notices_add_problems(struct notices *notices, const struct node *node);

/* Adds the @losses of @selection that overlap the keys from @from to @until. */
void notices_add_losses(struct notices *notices, const struct selection *selection,
			const struct losses *losses, int64_t from, int64_t until);

/* The line about losses, or NULL. It lives as long as @notices. */
const char *notices_loss_line(struct notices *notices);

/* The line about damage that is known so far, or NULL. The caller frees it. Decodes nothing. */
char *damage_line(struct trace_index *trace_index);

#endif
