/* What a trace set should have, and has not. */
#ifndef CTFFS_TRACE_MISSING_H
#define CTFFS_TRACE_MISSING_H

#include "trace/search.h"
#include "trace/trace_set.h"

/* Reports data files that are gone, and sets each trace's lacks_streams. Streams are grouped. */
void missing_note_streams(struct trace_set *trace_set, const struct found_traces *found_traces);

/*
 * Reports metadata whose data seem to lie below it. Fails, saying what to do, if there is no stream
 * at all for a reason that the user can mend.
 */
struct error *missing_explain_data(struct trace_set *trace_set);

#endif
