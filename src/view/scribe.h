/* Walks the events that a selection has in one stream, ready to print them. One thread's. */
#ifndef CTFFS_VIEW_SCRIBE_H
#define CTFFS_VIEW_SCRIBE_H

#include "format/printer.h"
#include "view/selection.h"

struct scribe {
	const struct selection *selection;
	const struct track *track;
	struct walker walker;
	struct printer printer;
	struct filtering filtering;
};

/* @wanted is from selection_wanted(), and must outlive the scribe. */
void scribe_init(struct scribe *scribe, const struct selection *selection, const bool *wanted,
		 enum layout layout);
void scribe_deinit(struct scribe *scribe);

/* Will walk @track from @from to before @end, taking only keys from @from_key to @until_key. */
void scribe_start(struct scribe *scribe, const struct track *track, const struct bookmark *from,
		  struct position end, int64_t from_key, int64_t until_key);

/* Leaves the event in scribe->walker. After false, see walker_finish(). */
static ALWAYS_INLINE bool scribe_next(struct scribe *scribe)
{
	return walker_next_accepted(&scribe->walker,
				    scribe->filtering.filter ? filter_accepts : NULL,
				    &scribe->filtering);
}

#endif
