/*
 * A list of events, which becomes synthetic traces: kernel/ and ust/ of one host, and other/, the
 * kernel of a second. Its first line names the classes, with spaces between them; the analyses'
 * vocabularies give their fields. Records follow. Values are few, so that threads, CPUs and
 * addresses often meet again.
 */
#ifndef CTFFS_TESTS_EVENT_LIST_H
#define CTFFS_TESTS_EVENT_LIST_H

#include "tests/fuzz/scratch.h"

#define MOST_FIELDS 10

struct event_record {
	uint8_t stream : 3;
	uint8_t ends_packet : 1;
	uint8_t loses_events : 1, loses_packet : 1; /* as it ends */
	uint8_t strays : 1; /* its thread need not be the one that its CPU was given */
	uint8_t class;
	int8_t delay;
	uint8_t thread;
	uint8_t values[MOST_FIELDS];
};

struct written_events {
	int64_t first, last; /* times */
	bool runs_backwards;
	bool has_execs; /* which may give one thread the id of another */
};

/* Replaces the scratch directory's contents. The low three bits of @choice pick the contexts. */
struct written_events event_list_write(const uint8_t *data, size_t size, unsigned int choice);

#endif
