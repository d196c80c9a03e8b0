/*
 * Finds the packets of one file, also after damage. Not thread-safe.
 *
 * A packet's size is believed if another packet or the file's end comes where it says. Otherwise
 * the packet is searched for others that a wrong size would swallow. Searching goes by the magic
 * number and a valid header or, without a magic number, by the size of the packet before.
 */
#ifndef CTFFS_TRACE_FRAMER_H
#define CTFFS_TRACE_FRAMER_H

#include "trace/carried_clock.h"

struct framer {
	struct file *file;
	const struct schema *schema;
	/* A packet that is not whole yet is waited for, not reported. */
	bool growing;
	struct problems *problems; /* or NULL */
	/* Packets with another are not this trace's. It starts as the declared one. */
	struct signature signature;

	/* Where the search goes on. A caller may set these to resume it. */
	uint64_t offset;
	uint64_t last_size; /* 0 before the first packet */
	struct carried_clock clock;

	struct head head; /* of the packet found last */

	struct read_buffer input, search;
	struct decoder decoder;
	struct values values;
	struct walker walker;
};

void framer_init(struct framer *framer, struct file *file, const struct schema *schema,
		 bool growing, struct problems *problems);
void framer_deinit(struct framer *framer);

/* Fills all but has_events, first_time and min_key. After false, see framer_finish(). */
bool framer_next(struct framer *framer, struct packet *ret);

/* Fills has_events and first_time of the packet just found, and carries its clock on. */
void framer_read_times(struct framer *framer, struct packet *packet);

/*
 * Takes the signature of the file's first packet, and returns whether the file starts like a
 * healthy stream with it. Only framer_finish() may follow.
 */
bool framer_try_own_signature(struct framer *framer);

/* The error that ended the search, if any. */
struct error *framer_finish(struct framer *framer);

#endif
