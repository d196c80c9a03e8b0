/*
 * The files under info/. Each function appends a whole file for a selection, the same bytes every
 * time, doing no more indexing than it needs. Any of them can be interrupted.
 */
#ifndef CTFFS_REPORT_REPORT_H
#define CTFFS_REPORT_REPORT_H

#include "select/selection.h"
#include "sync/host_clocks.h"

struct report {
	const char *name;
	/* It has one of these. */
	struct error *(*write)(struct selection *selection, struct buffer *out);
	struct error *(*write_with_clocks)(struct selection *selection, struct host_clocks *clocks,
					   struct buffer *out);
};

extern const struct report reports[];
extern const size_t report_count;

struct error *report_lost(struct selection *selection, struct buffer *out);
struct error *report_overview(struct selection *selection, struct buffer *out);
struct error *report_packets(struct selection *selection, struct buffer *out);
struct error *report_problems(struct selection *selection, struct buffer *out);
struct error *report_schema_json(struct selection *selection, struct buffer *out);
struct error *report_schema_sql(struct selection *selection, struct buffer *out);
struct error *report_streams(struct selection *selection, struct buffer *out);
struct error *report_summary(struct selection *selection, struct host_clocks *clocks,
			     struct buffer *out);
struct error *report_summary_json(struct selection *selection, struct host_clocks *clocks,
				  struct buffer *out);
struct error *report_sync(struct selection *selection, struct host_clocks *clocks,
			  struct buffer *out);

/* report_problems(), and whether any of them is damage to the trace. */
struct error *report_check(struct selection *selection, struct buffer *out, bool *damage);

/* Adds the damage met in the selected streams and times, without what only concerns ctf2/. */
struct error *report_damage(struct selection *selection, struct problems *ret);

#endif
