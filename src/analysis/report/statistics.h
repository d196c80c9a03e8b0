/* What summary.txt, summary.json and overview.svg all tell of a selection. */
#ifndef CTFFS_REPORT_STATISTICS_H
#define CTFFS_REPORT_STATISTICS_H

#include "plots/wording.h"
#include "select/losses.h"

/* Of one stream, or of all. */
struct stream_stats {
	uint64_t events;
	int64_t first, last; /* the keys of events with a clock, or TIME_NONE */
	struct loss_totals lost;
	bool counts_losses; /* so that no loss means none; of all streams, if each does */
};

struct ranking_entry {
	const char *name;
	uint64_t events;
	size_t index; /* of the table or selected stream */
};

/* The classes or streams that have events, the busiest first. */
struct ranking {
	VECTOR(struct ranking_entry) list;
	struct word_list names; /* of these, and of the selected streams without events */
};

struct statistics {
	struct arena arena; /* callers may put their text here too */
	struct selection *selection;
	struct stream_stats total;
	struct stream_stats *by_stream; /* in the order of selection.streams */
	struct ranking classes, streams;
	VECTOR(const struct trace *) traces; /* of the selected streams, or all if there are none */
	struct losses losses;
	bool losses_cross_window; /* some began before the selected times, or ended after them */
	bool hides_losses; /* one of @traces does */
	uint64_t problem_count;
};

/* Counts the selection. On failure, @stats still needs statistics_deinit(). */
struct error *statistics_init(struct statistics *stats, struct selection *selection);
void statistics_deinit(struct statistics *stats);

/* "1,200 events of 3 classes in 2 streams, over 1.5s" */
const char *statistics_headline(struct statistics *stats);

/* "5 events and 1 packet", or NULL if nothing was lost. */
const char *statistics_lost(struct statistics *stats, const struct stream_stats *counts);

/* The nanoseconds from the mount's first event to @time; 0 if that is earlier. */
uint64_t statistics_since_start(const struct statistics *stats, int64_t time);

#endif
