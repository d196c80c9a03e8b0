/* Finds the events that a second channel records again. A zeroed one is empty. Not thread-safe. */
#ifndef CTFFS_THREADS_REPEATS_H
#define CTFFS_THREADS_REPEATS_H

#include "base/id_map.h"
#include "threads/chapter_events.h"

struct repeats {
	VECTOR(struct last_event) list; /* of each name on each CPU */
	struct id_map indexes; /* plus one */
};

void repeats_deinit(struct repeats *repeats);

/* Takes each event of a class that may repeat, in order, and says whether it does. */
bool repeats_add(struct repeats *repeats, const struct meanings *meanings,
		 const struct chapter_event *event);

void repeats_encode(const struct repeats *repeats, struct buffer *out);
void repeats_decode(struct repeats *repeats, struct varint_reader *in);

#endif
